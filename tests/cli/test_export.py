"""Rows for trainers, and the tokens that TRL's own trainers give a loss."""

import json

import pytest

CHAT = ";;;@system\nBe brief.\n;;;@user\nName a bird.\n;;;@assistant\nThe\n"


def pick(desk, text, texts, finish="length"):
    desk.text = text
    desk.script(texts=texts, finish=finish)
    desk.generate("-g", len(texts), "--trim", "none", "--chat-template", "chatml")
    desk.do("pick", 1)


def rows(desk, form, *flags):
    printed = desk.do("export", "--format", form, *flags).stdout
    return [json.loads(line) for line in printed.splitlines()]


@pytest.mark.parametrize(
    ("text", "picked", "completion"),
    [("Mara opened the \n", "door.", " door."), ("Mara opened the do\n", "or.", " door.")],
)
def test_the_joint_is_at_the_start_of_a_word(desk, text, picked, completion):
    pick(desk, f"<s>{text}", [picked])
    assert rows(desk, "sft") == [{"prompt": "Mara opened the", "completion": completion}]
    assert "cut off" in desk.do("export", "--format", "sft").stderr


def test_a_long_prompt_is_cut_from_its_start(desk):
    pick(desk, " ".join(map(str, range(50))) + "\n", [" and so on"])
    (row,) = rows(desk, "sft", *desk.scripted, "--max-length", 8)
    assert (row["prompt"], row["completion"]) == ("46 47 48 49", " and so on")


def test_a_chat_is_messages(desk):
    pick(desk, CHAT, [" owl.", " wren."])
    assert rows(desk, "dpo") == [
        {
            "prompt": [
                {"role": "system", "content": "Be brief."},
                {"role": "user", "content": "Name a bird."},
            ],
            "chosen": [{"role": "assistant", "content": "The owl."}],
            "rejected": [{"role": "assistant", "content": "The wren."}],
        }
    ]


def test_only_whole_candidates_are_rejected(desk):
    desk.script(texts=[" a", " b"], then="fail")
    desk.generate("-g", 2, code=1)
    desk.do("pick", 1)
    pick(desk, desk.text, [" c", " \n", "", " d"])
    assert [(row["chosen"], row["rejected"]) for row in rows(desk, "dpo")] == [(" c", " d")]


@pytest.mark.filterwarnings("ignore")
def test_what_gets_a_loss_in_trl(desk, small_gguf, small_folder, tmp_path):
    from datasets import Dataset
    from transformers import AutoTokenizer
    from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

    from support.models import reference

    pick(desk, "Long ago. " * 500 + "Mara opened the do\n", ["or and", "ssier <|endoftext|>"])
    pick(desk, desk.text.replace("and\n", "and \n"), ["left.", "sat."], finish="eos")
    tokenizer = AutoTokenizer.from_pretrained(small_folder, pad_token="<|im_end|>")
    how = {"output_dir": tmp_path, "use_cpu": True, "bf16": False, "report_to": []}
    model = reference(small_folder)

    def learned(trainer):
        for row in trainer.train_dataset:
            batch = trainer.data_collator([row])
            mask = batch["labels"] != -100 if "labels" in batch else batch["completion_mask"].bool()
            yield from (
                ids[keep].tolist() for ids, keep in zip(batch["input_ids"], mask, strict=True)
            )

    data = Dataset.from_list(rows(desk, "sft", "-m", small_gguf))
    trainer = SFTTrainer(model, SFTConfig(**how), train_dataset=data, processing_class=tokenizer)
    assert [tokenizer.decode(each) for each in learned(trainer)] == [
        " door and",
        " left.<|endoftext|>",
    ]

    class Trainer(DPOTrainer):  # As in docs/training.md.
        def _prepare_dataset(self, dataset, *rest):
            return dataset

    data = Dataset.from_list(rows(desk, "dpo", "-m", small_gguf))
    trainer = Trainer(
        model,
        reference(small_folder),
        DPOConfig(**how),
        train_dataset=data,
        processing_class=tokenizer,
    )
    chosen, rejected, ended, _ = learned(trainer)
    assert tokenizer.decode(chosen) == " door and"
    assert tokenizer.eos_token_id not in rejected
    assert ended[-1] == tokenizer.eos_token_id
