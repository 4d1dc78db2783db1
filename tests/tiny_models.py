"""Tiny language models with random weights, built offline in a blink. They exercise the real code and say nonsense.

folder = tiny_causal(tmp_path / "model")    # then --model local:FOLDER, or from_pretrained(folder)
"""

CHAT_TEMPLATE = (
    "{% for message in messages %}<start>{{ message.role }}\n{{ message.content }}<end>\n{% endfor %}"
    "{% if add_generation_prompt %}<start>assistant\n{% endif %}"
)
_SPECIAL = ["<pad>", "<end>", "<start>"]
_CORPUS = "yes no Yes No tie good bad the response prompt context is a of and to it that rule system user assistant"


def tiny_tokenizer():
    """Byte-level, so it reads any text, at about a token a byte."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
    from transformers import PreTrainedTokenizerFast

    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=384, special_tokens=_SPECIAL, initial_alphabet=alphabet, show_progress=False
    )
    core.train_from_iterator([_CORPUS, *_CORPUS.split()], trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", eos_token="<end>", chat_template=CHAT_TEMPLATE
    )


def tiny_causal(folder, seed=0, context=4096, **settings):
    """Save a two-layer Llama and its tokenizer in `folder`, and return the folder. `settings` go to its config."""
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "max_position_embeddings": context}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    return save_tiny(folder, LlamaForCausalLM, LlamaConfig, seed, **(sizes | heads | settings))


def tiny_seq2seq(folder, seed=0):
    """Save a two-layer T5 and its tokenizer in `folder`, and return the folder."""
    from transformers import T5Config, T5ForConditionalGeneration

    sizes = {"d_model": 32, "d_ff": 64, "d_kv": 8, "num_layers": 2, "num_heads": 4}
    return save_tiny(folder, T5ForConditionalGeneration, T5Config, seed, decoder_start_token_id=0, **sizes)


def tiny_entailment(folder, labels=("contradiction", "neutral", "entailment")):
    """Save a one-layer BERT classifier and its tokenizer in `folder`, and return the folder."""
    from transformers import BertConfig, BertForSequenceClassification

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    named = {"id2label": dict(enumerate(labels)), "initializer_range": 0.5}
    return save_tiny(folder, BertForSequenceClassification, BertConfig, **sizes, **named)


def save_tiny(folder, architecture, config, seed=0, **settings):
    import torch

    tokenizer = tiny_tokenizer()
    tokens = {"vocab_size": len(tokenizer), "pad_token_id": 0, "eos_token_id": 1, "bos_token_id": None}
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        architecture(config(**tokens, **settings)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
