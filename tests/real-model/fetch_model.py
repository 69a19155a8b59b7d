"""Downloads the tests' model by name and converts it for llama.cpp, with no torch. Usage: fetch_model.py OUT.gguf"""

import json
import struct
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = "config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"
QUANTIZATION = gguf.GGMLQuantizationType.Q8_0


def describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text("utf-8"))
    ids, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def tensors(file: Path) -> Iterator[tuple[str, Any]]:
    """The weights are bfloat16, which NumPy lacks. Each is the upper half of a float32."""
    data = file.read_bytes()
    (header_bytes,) = struct.unpack("<Q", data[:8])
    for name, place in json.loads(data[8 : 8 + header_bytes]).items():
        if name != "__metadata__":
            start, end = (8 + header_bytes + offset for offset in place["data_offsets"])
            halves = np.frombuffer(data[start:end], np.uint16)
            yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(place["shape"])


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in tensors(folder / "model.safetensors"):
        # llama.cpp rotates neighbouring rows of a head, where the original pairs its two halves.
        if heads := rotated.get(name.split(".")[-2]):
            tensor = tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        name = names.get_name(name, try_suffixes=(".weight",))
        if tensor.ndim == 1:
            writer.add_tensor(name, tensor)
        else:
            writer.add_tensor(name, gguf.quants.quantize(tensor, QUANTIZATION), raw_dtype=QUANTIZATION)


def main(out: Path) -> None:
    # Beside the result, so that a rename puts it there whole.
    with tempfile.TemporaryDirectory(dir=out.parent) as temporary:
        folder = Path(temporary)
        for name in FILES:
            hf_hub_download(MODEL, name, local_dir=folder)
        config = json.loads((folder / "config.json").read_text("utf-8"))
        writer = gguf.GGUFWriter(folder / out.name, "llama")
        describe(writer, config)
        add_tokenizer(writer, folder)
        add_weights(writer, folder, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        (folder / out.name).replace(out)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
