"""Where a trained model and its checkpoints go. Nothing that is already there is ever replaced."""

from pathlib import Path

from mootcourt.data.write import Destination
from mootcourt.errors import InputError
from mootcourt.runtime.run import Run
from mootcourt.specs.train import TrainSpec
from mootcourt.storage.runs import list_runs
from mootcourt.storage.store import Store


def check_folder(store: Store, out: Destination | None) -> None:
    """Before a run starts: the folder must be new, empty, or left by a run that can be resumed."""
    if out is not None:
        _refuse_if_taken(Path(out).expanduser(), [run["run"] for run in list_runs(store) if run["status"] != "done"])


def claim_folder(run: Run[TrainSpec]) -> Path:
    beside_database = run.store.folder_for("models") / run.id
    folder = beside_database if run.spec.out is None else Path(run.spec.out).expanduser().absolute()
    _refuse_if_taken(folder, [run.id])
    try:
        checkpoints(folder, run.id).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    return folder


def checkpoints(folder: Path, run_id: str) -> Path:
    return folder / f"checkpoints-{run_id}"


def last_step(folder: Path, run_id: str) -> int:
    """Of the newest checkpoint, or 0. The trainer writes its state last, so one without that was cut short."""
    states = checkpoints(folder, run_id).glob("checkpoint-*/trainer_state.json")
    return max((int(state.parent.name.rpartition("-")[2]) for state in states), default=0)


def last_checkpoint(folder: Path, run_id: str) -> str | None:
    step = last_step(folder, run_id)
    return str(checkpoints(folder, run_id) / f"checkpoint-{step}") if step else None


def _refuse_if_taken(folder: Path, owners: list[str]) -> None:
    if not folder.exists() or any(checkpoints(folder, owner).is_dir() for owner in owners):
        return
    if not folder.is_dir() or any(path.is_file() for path in folder.rglob("*")):
        raise InputError(
            f"--out: {folder} is not an empty folder, nor one that this same command left unfinished. "
            "Choose another. To train a finished model further, give its folder as the one to start from."
        )
