"""SigLIP, Whisper and MiniLM in miniature, saved as a hub would hold them."""

import string

from data.make_demo import CATEGORIES, FILLER

SIZES = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


def save_all(folder):
    import tokenizers
    import torch
    import transformers

    words = sorted(
        {word for style in CATEGORIES.values() for word in style[4].split()} | set(FILLER)
    )
    characters = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", *words, *characters, *(f"##{char}" for char in characters)]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = tokenizers.normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()

    torch.manual_seed(0)
    text = SIZES | {"vocab_size": len(pieces), "bos_token_id": 0, "eos_token_id": 0}
    whisper = {
        "d_model": 16,
        "encoder_layers": 2,
        "decoder_layers": 1,
        "encoder_ffn_dim": 16,
        "decoder_ffn_dim": 16,
    }
    whisper |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2}
    models = {
        "visual": transformers.SiglipModel(
            transformers.SiglipConfig(text_config=text, vision_config=SIZES | {"image_size": 32})
        ),
        "audio": transformers.WhisperModel(transformers.WhisperConfig(**whisper)),
        "text": transformers.BertModel(transformers.BertConfig(**text)),
    }
    for modality, model in models.items():
        model.save_pretrained(folder / modality)
        tokenizer.save(str(folder / modality / "tokenizer.json"))
    return {modality: str(folder / modality) for modality in models}
