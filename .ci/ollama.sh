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

# ollama_import HUB_ID "MORE FILES" [FLAG...] makes a model of the hub's weights, with the Modelfile on stdin.
ollama_import() {
    local source=$1 files=$2 weights=$ollama_home/import file
    shift 2
    if ollama show "${source##*/}" >/dev/null 2>&1; then return; fi
    for file in config.json model.safetensors special_tokens_map.json tokenizer.json tokenizer_config.json $files; do
        curl -fsSL --create-dirs -o "$weights/$file" "${HF_ENDPOINT:-https://huggingface.co}/$source/resolve/main/$file"
    done
    cat >"$weights/Modelfile"
    ollama create "${source##*/}" "$@" -f "$weights/Modelfile" >"$ollama_home/import.log" 2>&1
    rm -r "$weights"
}

ollama_import "$ollama_embedder" "modules.json 1_Pooling/config.json" <<<"FROM ."
ollama_import "$ollama_source" "" --quantize q8_0 <<'MODELFILE'
FROM .
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
MODELFILE
