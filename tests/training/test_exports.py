from math import isfinite

import pytest

from mootcourt.training.api import train_reward


@pytest.mark.parametrize(("style", "out"), [("trl", "rows.jsonl"), ("trl-plain", "rows.parquet")])
@pytest.mark.parametrize(
    ("trainer", "kind"), [("DPO", "preference"), ("Reward", "preference"), ("KTO", "kto"), ("SFT", "sft")]
)
def test_trl_trains_on_an_exported_file_unchanged(court, tiny, pairs, trainer, kind, style, out):
    import trl
    from datasets import load_dataset

    train_reward(court, pairs[:9], name="warm", linear=True)
    court.pairs(pairs[10:14], judge="warm", kind=kind, format=style, out=out)
    rows = load_dataset("json" if out.endswith("jsonl") else "parquet", data_files=out, split="train", cache_dir=".")
    settings = {"max_steps": 1, "per_device_train_batch_size": 4, "use_cpu": True, "bf16": False, "save_strategy": "no"}
    config = getattr(trl, f"{trainer}Config")("model", report_to="none", **settings)
    trained = getattr(trl, f"{trainer}Trainer")(str(tiny), args=config, train_dataset=rows)
    assert len(trained.train_dataset) == (8 if kind == "kto" else 4)
    assert isfinite(loss := trained.train().training_loss) and loss > 0
