"""The default embedding model in onnxruntime: 32-bit floats, one thread, batches sorted by length."""

import time

import numpy as np
import onnxruntime
from corpus import Vectors
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
# It is given the best of these.
BATCH_TOKENS = (400, 1280)


class Onnx:
    def __init__(self) -> None:
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)

    def openings(self, turns: list[str], tokens: int, count: int) -> list[str]:
        """The distinct beginnings of up to `count` turns, each `tokens` long with the model's two markers."""
        texts: dict[str, None] = {}
        for turn in turns:
            offsets = self.tokenizer.encode(turn[: tokens * 10], add_special_tokens=False).offsets
            if len(offsets) >= tokens - 2:
                texts[turn[: offsets[tokens - 3][1]]] = None
            if len(texts) == count:
                break
        return list(texts)

    def embed(self, texts: list[str], batch_size: int) -> tuple[float, Vectors]:
        """The CPU-seconds, tokenizing included, and the unit vector of each text."""
        start = time.process_time()
        encoded = [self.tokenizer.encode(text).ids for text in texts]
        order = sorted(range(len(texts)), key=lambda index: len(encoded[index]))
        vectors = np.zeros((len(texts), 384), np.float32)
        for first in range(0, len(order), batch_size):
            batch = order[first : first + batch_size]
            width = len(encoded[batch[-1]])
            ids = np.array([encoded[index] + [0] * (width - len(encoded[index])) for index in batch], np.int64)
            mask = (ids != 0).astype(np.int64)
            states = self.session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
            vectors[batch] = (states * mask[..., None].astype(np.float32)).sum(axis=1)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return time.process_time() - start, vectors
