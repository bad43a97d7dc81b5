import os

os.environ |= {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
# The tests use a GPU only if this names one.
os.environ.setdefault("CUDA_VISIBLE_DEVICES", "")

import parcels
import pytest
import simulated_workers
import torch
from baton_experiments.loopback import bare_baton, serving
from baton_train.baton import Baton
from baton_train.chat import Chat
from baton_train.stage import load_tokenizer
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A random Llama, whose tokens are bytes and one merge, so that "ab" has two spellings."""
    folder = tmp_path_factory.mktemp("tiny")
    pieces = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "ab"]
    core = Tokenizer(models.BPE({piece: at for at, piece in enumerate(pieces)}, [("a", "b")]))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    core.add_special_tokens(["<|im_start|>", "<|im_end|>"])
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<|im_end|>", pad_token="<|im_end|>"
    )
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=1,
        max_position_embeddings=4096,
        initializer_range=0.3,
        eos_token_id=tokenizer.eos_token_id,
    )
    LlamaForCausalLM(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def chat(tiny):
    return Chat(load_tokenizer(tiny), {})


@pytest.fixture(scope="session")
def address():
    with bare_baton() as address:
        yield address


@pytest.fixture(scope="session")
def baton(address):
    """Has a tool agent, "tools", and a conductor, "team", which reviews its answers."""
    baton = Baton(*address)
    workers = simulated_workers.app_of(simulated_workers.questions(30))
    with parcels.served(baton), serving(workers) as url:
        simulated_workers.configure(baton, url)
        pool = [{"model": f"simulated-{field}"} for field in simulated_workers.FIELDS]
        team = {"kind": "conductor", "model": "unused", "workers": pool, "max_rounds": 2}
        baton.call("PUT", "/agents/team", team)
        baton.call("PUT", "/agents/tools", parcels.SETTINGS | {"max_turns": 4})
        yield baton
