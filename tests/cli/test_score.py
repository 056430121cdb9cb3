"""`score` on real models, against transformers' own loss."""

import math

import pytest

TEXT = (
    "The harbour was empty when Mara came down. She counted the boats twice, and then once more, "
    "because her father had taught her never to trust a number before breakfast. One was gone.\n\n"
    "It was the café owner's, a green thing with a patched sail. Nobody had seen it leave, and the "
    "rope that had held it lay coiled on the stones, as neat as if it were for sale."
)

pytestmark = pytest.mark.model


def loss_and_logprobs(folder):
    import torch
    from transformers import AutoTokenizer

    from support.models import reference

    ids = torch.tensor([AutoTokenizer.from_pretrained(folder)(TEXT).input_ids])
    with torch.no_grad():
        output = reference(folder)(ids, labels=ids)
    return output.loss.item(), output.logits[0, :-1].log_softmax(-1)


def test_scores_match_transformers_across_engines(desk, small_folder, small_gguf, gptq):
    desk.text = f";;;# A note is not scored.\n{TEXT}\n"
    sources = [f"transformers:{small_folder}", f"transformers:{gptq[1]}", f"llama_cpp:{small_gguf}"]
    arguments = [word for each in sources for word in ("--with", each)]
    first, rounded, gguf = desk.json(
        "score", *arguments, "--dtype", "float32", "--report", "s.html"
    )

    loss, ours = loss_and_logprobs(small_folder)
    assert first["perplexity"] == pytest.approx(math.exp(loss), rel=1e-3)
    bits = loss * len(ours) / math.log(2)
    assert first["bits_per_byte"] == pytest.approx(bits / len(TEXT[3:].encode()), rel=1e-3)
    assert first["perplexity_interval"][0] < first["perplexity"] < first["perplexity_interval"][1]
    assert first["kl"] is None

    _, theirs = loss_and_logprobs(gptq[1])
    kl = (ours.exp() * (ours - theirs)).sum(-1).mean().item()
    assert rounded["kl"] == pytest.approx(kl, rel=0.05)
    agreement = (ours.argmax(-1) == theirs.argmax(-1)).float().mean().item()
    assert rounded["top_agreement"] == pytest.approx(agreement, abs=0.02)
    assert all(each["text"] in TEXT for each in rounded["passages"])

    assert 0 < gguf["kl"] < rounded["kl"]
    assert gguf["perplexity"] == pytest.approx(first["perplexity"], rel=0.05)
    assert (desk.folder / "s.html").read_text().count("<svg") == 2


def test_a_text_longer_than_the_window_has_each_token_scored_once(desk, small_gguf):
    desk.text = TEXT
    (whole,) = desk.json("score", "-m", small_gguf)
    (parted,) = desk.json("score", "-m", small_gguf, "-x", 24)
    assert parted["tokens"] == whole["tokens"]
    assert whole["perplexity"] < parted["perplexity"] < 2 * whole["perplexity"]


def test_a_source_that_cannot_score_loses_no_other(desk, small_gguf):
    sources = ["--with", f"scripted:{desk.model}", "--with", f"llama_cpp:{small_gguf}"]
    said = desk.do("score", *sources, code=2).stdout
    assert "cannot score" in said
    assert "perplexity" in said


def test_cases_in_a_batch_get_what_each_would_get_alone(desk, small_folder):
    (desk.folder / "t.csv").write_text("land\nFrance\nthe United Kingdom\nJapan\n")
    desk.text = ";;;@cases t.csv\n;;;@set temperature=0 n_tokens=5\nThe capital of {{land}} is\n"
    model = ["-m", small_folder, "-b", "transformers", "--dtype", "float32"]
    together, apart = (
        [each["text"] for each in desk.json("eval", *model, *more)["results"]]
        for more in ((), ("--batch", 1))
    )
    assert together == apart
    assert "London" in together[1]


def test_choices_that_are_weighed_give_compare_no_speed_of_writing(desk, small_gguf):
    desk.text = ';;;@set choice=" good" choice=" bad"\nThe day was\n'
    (result,) = desk.json("compare", "--with", small_gguf, "--repeats", 1)
    assert result["reading_tokens_per_second"]
    assert result["tokens_per_second"] is None
