# shellcheck shell=bash
# Source this from the project's root. It starts Ollama on loopback with two small models, as a background job for the
# caller to stop, and keeps its files under target/. It needs curl, and either ollama or micromamba.

ollama_home=$PWD/target/ci/ollama
ollama_source=${OLLAMA_TEST_SOURCE:-HuggingFaceTB/SmolLM2-135M-Instruct}
ollama_embedder=sentence-transformers/all-MiniLM-L6-v2
export PATH=$PATH:$ollama_home/env/bin
export OLLAMA_HOST=127.0.0.1:${OLLAMA_TEST_PORT:-21434} OLLAMA_MODELS=$ollama_home/models OLLAMA_NO_CLOUD=1
export ANNALS_TEST_OLLAMA_URL=http://$OLLAMA_HOST ANNALS_TEST_OLLAMA_MODEL=${ollama_source##*/}
export ANNALS_TEST_OLLAMA_EMBEDDER=${ollama_embedder##*/}

mkdir -p "$OLLAMA_MODELS"
command -v ollama >/dev/null || micromamba create -qy -p "$ollama_home/env" -c conda-forge 'ollama=*=cpu*'

HOME=$ollama_home ollama serve >"$ollama_home/server.log" 2>&1 &
curl -fs --retry 30 --retry-delay 1 --retry-connrefused -o /dev/null "$ANNALS_TEST_OLLAMA_URL/api/version"

ollama_weights=$ollama_home/import

# ollama_fetch HUB_ID [FILE...] downloads a model, and fails if Ollama has it already.
ollama_fetch() {
    local source=$1 file
    shift
    if ollama show "${source##*/}" >/dev/null 2>&1; then return 1; fi
    rm -rf "$ollama_weights"
    for file in config.json model.safetensors special_tokens_map.json tokenizer.json tokenizer_config.json "$@"; do
        curl -fsSL --create-dirs -o "$ollama_weights/$file" "${HF_ENDPOINT:-https://huggingface.co}/$source/resolve/main/$file" || exit
    done
}

# ollama_create NAME [FLAG...] makes a model of what was fetched, with the Modelfile on stdin.
ollama_create() {
    cat >"$ollama_weights/Modelfile"
    ollama create "$@" -f "$ollama_weights/Modelfile" >"$ollama_home/import.log" 2>&1 || { tail -n 1 "$ollama_home/import.log" && exit 1; }
    rm -r "$ollama_weights"
}

if ollama_fetch "$ollama_embedder" modules.json; then
    # Ollama's client uploads no subfolders, so the pooling moves into the model's own config.json.
    sed -i 's/"1_Pooling"/"."/' "$ollama_weights/modules.json"
    sed -i '1s/{/{"pooling_mode_mean_tokens": true,/' "$ollama_weights/config.json"
    ollama_create "$ANNALS_TEST_OLLAMA_EMBEDDER" <<<"FROM ."
fi

if ollama_fetch "$ollama_source"; then
    ollama_create "$ANNALS_TEST_OLLAMA_MODEL" --quantize q8_0 <<'MODELFILE'
FROM .
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
MODELFILE
fi
