# Installs the `annals` command of one release, on Windows. It writes that one file, and changes no settings.
#
#   .\install.ps1 [-To FOLDER] [-From URL]
param(
    [string] $To = (Join-Path $HOME '.local\bin'),
    # A release has its own address here.
    [string] $From = '@RELEASE_URL@'
)

# In a scope of its own, since `iex` runs it in the user's session.
& {
    $ErrorActionPreference = 'Stop'
    # Windows PowerShell downloads many times slower with its progress bar.
    $ProgressPreference = 'SilentlyContinue'

    if ($From.StartsWith('@')) { throw 'this copy belongs to no release; name one with -From URL' }
    if ($env:OS -ne 'Windows_NT') { throw 'on Linux and macOS, run install.sh' }
    # A 32-bit shell has the machine's own in the first.
    $machine = @($env:PROCESSOR_ARCHITEW6432, $env:PROCESSOR_ARCHITECTURE) | Where-Object { $_ } | Select-Object -First 1
    $name = switch ($machine) {
        'AMD64' { 'annals-x86_64-pc-windows-msvc' }
        'ARM64' { 'annals-aarch64-pc-windows-msvc' }
        default { throw "there is no binary for Windows on $machine; build Annals from its source" }
    }

    $To = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($To).TrimEnd('\', '/')
    $work = [IO.Directory]::CreateDirectory((Join-Path $To ".annals-$([Guid]::NewGuid())")).FullName
    $program = Join-Path $To 'annals.exe'
    try {
        $sums, $archive = 'SHA256SUMS', "$name.zip" | ForEach-Object {
            $url = "$($From.TrimEnd('/'))/$_"
            try { $reply = Invoke-WebRequest -UseBasicParsing -Uri $url } catch { throw "cannot download ${url}: $_" }
            [IO.File]::WriteAllBytes((Join-Path $work $_), $reply.RawContentStream.ToArray())
            Join-Path $work $_
        }
        $sum = (Get-FileHash -Algorithm SHA256 -LiteralPath $archive).Hash
        if ((Get-Content -LiteralPath $sums) -notcontains "$sum  $name.zip") {
            throw "$name.zip does not match its checksum; nothing was installed"
        }
        Add-Type -AssemblyName System.IO.Compression.FileSystem
        [IO.Compression.ZipFile]::ExtractToDirectory($archive, $work)
        $new = Join-Path (Join-Path $work $name) 'annals.exe'
        $version = & $new --version
        if ($LASTEXITCODE -ne 0) { throw 'the binary does not run on this system; nothing was installed' }

        # A program that is running cannot be replaced or deleted, but it can be renamed. A later install deletes it.
        if (Test-Path -LiteralPath $program) { [IO.File]::Move($program, "$program.$([Guid]::NewGuid()).old") }
        [IO.File]::Move($new, $program)
        Get-ChildItem -LiteralPath $To -Filter 'annals.exe.*.old' | Remove-Item -ErrorAction SilentlyContinue
    } finally {
        Remove-Item -LiteralPath $work -Recurse -Force -ErrorAction SilentlyContinue
    }

    "Installed $version as $program."
    if ($env:PATH.Split([IO.Path]::PathSeparator).TrimEnd('\', '/') -notcontains $To) {
        'That folder is not on your PATH. Run this, and open a new terminal:'
        "  [Environment]::SetEnvironmentVariable('Path', '$($To.Replace("'", "''"));' + " +
        "[Environment]::GetEnvironmentVariable('Path', 'User'), 'User')"
    }
}
