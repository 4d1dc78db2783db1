"""The keywords of each job, for editors and type checkers. `make docs` generates this file from the specs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Literal, TypeAlias, TypedDict

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel
    from pandas import DataFrame

    from mootcourt.records import Case, PromptVersion

File: TypeAlias = str | PathLike[str]
Data: TypeAlias = "File | DataFrame | Iterable[Mapping[str, object]]"
JudgeChoice: TypeAlias = "File | Sequence[str] | PromptVersion | Callable[[Case], object]"
ModelChoice: TypeAlias = "str | BaseChatModel"


class _ClusterSpec(TypedDict, total=False):
    ray: str | None
    workers: int | None


class _Endpoint(TypedDict, total=False):
    model: ModelChoice | None
    base_url: str | None
    provider: str | None
    api_key_env: str
    header: Mapping[str, str]
    extra_body: Mapping[str, object]
    max_reply_tokens: int | None
    concurrency: int
    rpm: float | None
    tpm: float | None
    timeout: float
    input_price: float | None
    output_price: float | None
    cached_price: float | None


class _CallSpec(TypedDict, total=False):
    role_model: Mapping[str, ModelChoice]
    seed: int
    fresh: bool
    max_calls: int | None
    max_cost: float | None


class _BatchSpec(TypedDict, total=False):
    batch: Literal["api", "files"] | None


class _FileSpec(TypedDict, total=False):
    column: Mapping[str, str]
    label_threshold: float | None
    labeller: list[str] | tuple[str, ...]
    show: list[str] | tuple[str, ...]
    scope: Literal["reply", "conversation"]
    sheet: str | None
    encoding: str | None


class _ColumnSpec(TypedDict, total=False):
    limit: int | None


class _MethodOptions(TypedDict, total=False):
    without: (
        list[Literal["retrieve", "positive", "negative", "judge", "reflect"]]
        | tuple[Literal["retrieve", "positive", "negative", "judge", "reflect"], ...]
    )
    votes: int
    juror: Sequence[ModelChoice]
    agents: Mapping[str, object]


class _JudgeSpec(TypedDict, total=False):
    template: Mapping[str, str]
    exemplars: Data | None
    shots: int
    embeddings: Embeddings | None


class _CalibratedSpec(TypedDict, total=False):
    gold: Data | None


class _CascadeSpec(TypedDict, total=False):
    first_model: ModelChoice | None
    first_judge: JudgeChoice | None
    max_error: float


class _ReviewOptions(TypedDict, total=False):
    reviews: bool
    reviews_of: str | None


class _DryRunOption(TypedDict, total=False):
    dry_run: bool


class _GateOptions(TypedDict, total=False):
    fail_under: float | None
    markdown: Data | None


class _ReadingOptions(TypedDict, total=False):
    context_tokens: int


class _WritingOptions(TypedDict, total=False):
    max_words: int
    max_rules: int


class _RewardOptions(TypedDict, total=False):
    reward: Literal[
        "dgr",
        "net-wins",
        "win-rate",
        "elo",
        "bradley-terry",
        "bradley-terry-sides",
        "random-deletion",
        "edge-reversal",
        "binary",
        "pointwise",
        "listwise",
    ]
    schedule: Literal["all-pairs", "both-orders", "sparse"]


class _LastingSpec(TypedDict, total=False):
    keep_calls: int | None


class _LiveRewardSpec(TypedDict, total=False):
    on_failure: Literal["neutral", "raise"]


class _TrainSpec(TypedDict, total=False):
    out: File | None
    exclude: Data | None
    held_out: Data | None
    lora: bool
    lora_rank: int
    epochs: float
    steps: int | None
    learning_rate: float | None
    batch_size: int
    accumulate: int
    save_every: int
    trl: Mapping[str, object]


class _PolicySpec(TypedDict, total=False):
    max_tokens: int
    temperature: float
    grade: bool
    grader: JudgeChoice
    grader_model: ModelChoice | None


class _TrainerRewardSpec(TypedDict, total=False):
    outage_wait: float


class LabelOptions(
    _ClusterSpec,
    _Endpoint,
    _CallSpec,
    _BatchSpec,
    _FileSpec,
    _ColumnSpec,
    _MethodOptions,
    _JudgeSpec,
    _CalibratedSpec,
    _CascadeSpec,
    _ReviewOptions,
    _DryRunOption,
    _GateOptions,
    total=False,
):
    method: Literal["auto", "debate", "single", "vote", "jury", "cascade"]
    judge: JudgeChoice
    out: File | None
    agreement: float | None
    unsure: File | None


class DraftOptions(
    _FileSpec, _ColumnSpec, _Endpoint, _CallSpec, _DryRunOption, _ReadingOptions, _WritingOptions, total=False
):
    name: str
    purpose: str
    sample: int
    reviews_of: str | None


class OptimizeOptions(
    _FileSpec,
    _ColumnSpec,
    _Endpoint,
    _CallSpec,
    _MethodOptions,
    _JudgeSpec,
    _ReviewOptions,
    _ReadingOptions,
    _WritingOptions,
    total=False,
):
    method: Literal["auto", "debate", "single", "vote", "jury"]
    judge: JudgeChoice
    name: str
    purpose: str | None
    rounds: int
    patience: int
    ablate: (
        list[Literal["generator", "reflector", "referee"]] | tuple[Literal["generator", "reflector", "referee"], ...]
    )
    split_by: str | None
    validation_rows: int
    test_rows: int
    dry_run: bool


class EvaluateOptions(
    _Endpoint,
    _CallSpec,
    _BatchSpec,
    _FileSpec,
    _ColumnSpec,
    _MethodOptions,
    _JudgeSpec,
    _CalibratedSpec,
    _CascadeSpec,
    _ReviewOptions,
    _DryRunOption,
    _GateOptions,
    total=False,
):
    method: Literal["auto", "debate", "single", "vote", "jury", "cascade"]
    judge: JudgeChoice
    predictions: str | None
    scores: str | None
    threshold: float | None
    by: list[str] | tuple[str, ...]
    cluster: list[str] | tuple[str, ...]
    trained_on: Data | None
    out: File | None


class MethodsOptions(
    _FileSpec,
    _ColumnSpec,
    _Endpoint,
    _CallSpec,
    _MethodOptions,
    _JudgeSpec,
    _CalibratedSpec,
    _CascadeSpec,
    _ReviewOptions,
    _DryRunOption,
    total=False,
):
    method: Literal["auto", "debate", "single", "vote", "jury", "cascade"]
    judge: JudgeChoice
    skip: (
        list[Literal["auto", "vote", "jury", "debate", "ablations", "cascade"]]
        | tuple[Literal["auto", "vote", "jury", "debate", "ablations", "cascade"], ...]
    )


class CompareOptions(
    _FileSpec,
    _ColumnSpec,
    _Endpoint,
    _CallSpec,
    _MethodOptions,
    _JudgeSpec,
    _ReviewOptions,
    _DryRunOption,
    _GateOptions,
    total=False,
):
    method: Literal["auto", "debate", "single", "vote", "jury"]
    judge: JudgeChoice
    data: Data | None
    predictions: str | None
    gold: Data | None
    out: File | None
    fail_if_worse: float | None


class AuditOptions(
    _FileSpec,
    _ColumnSpec,
    _Endpoint,
    _CallSpec,
    _MethodOptions,
    _JudgeSpec,
    _CalibratedSpec,
    _DryRunOption,
    _ReadingOptions,
    total=False,
):
    method: Literal["auto", "debate", "single", "vote", "jury"]
    judge: JudgeChoice
    sample: int
    repeats: int
    attacks: int
    purpose: str | None


class RankOptions(
    _ClusterSpec,
    _Endpoint,
    _CallSpec,
    _BatchSpec,
    _FileSpec,
    _ColumnSpec,
    _MethodOptions,
    _JudgeSpec,
    _CalibratedSpec,
    _CascadeSpec,
    _RewardOptions,
    _DryRunOption,
    total=False,
):
    method: Literal["auto", "debate", "single", "vote", "jury", "cascade"]
    judge: JudgeChoice
    out: File | None
    verdicts: Data | None
    preferences: Data | None


class PairsOptions(
    _ClusterSpec,
    _FileSpec,
    _ColumnSpec,
    _Endpoint,
    _CallSpec,
    _MethodOptions,
    _JudgeSpec,
    _CalibratedSpec,
    _CascadeSpec,
    _RewardOptions,
    _DryRunOption,
    total=False,
):
    method: Literal["auto", "debate", "single", "vote", "jury", "cascade"]
    judge: JudgeChoice
    out: File | None
    kind: Literal["preference", "kto", "sft"]
    format: Literal["trl", "trl-plain", "llama-factory"]
    policy: str | None
    samples: int | None
    temperature: float
    per_prompt: int
    min_margin: float
    match_lengths: bool


class EndpointOptions(TypedDict, total=False):
    model: ModelChoice | None
    base_url: str | None
    provider: str | None
    api_key_env: str
    header: Mapping[str, str]
    extra_body: Mapping[str, object]
    max_reply_tokens: int | None
    concurrency: int
    rpm: float | None
    tpm: float | None
    timeout: float
    input_price: float | None
    output_price: float | None
    cached_price: float | None


class VerdictOptions(
    _FileSpec,
    _Endpoint,
    _CallSpec,
    _MethodOptions,
    _JudgeSpec,
    _CalibratedSpec,
    _CascadeSpec,
    _LastingSpec,
    total=False,
):
    method: Literal["auto", "debate", "single", "vote", "jury", "cascade"]
    judge: JudgeChoice


class RewardModelOptions(_FileSpec, _ColumnSpec, _TrainSpec, total=False):
    name: str
    linear: bool
    backbone: str
    max_length: int
    seed: int


class SftOptions(_FileSpec, _ColumnSpec, _TrainSpec, _Endpoint, _CallSpec, _DryRunOption, _PolicySpec, total=False):
    policy: str
    max_length: int


class GrpoOptions(
    _FileSpec,
    _ColumnSpec,
    _TrainSpec,
    _Endpoint,
    _CallSpec,
    _DryRunOption,
    _PolicySpec,
    _MethodOptions,
    _JudgeSpec,
    _CalibratedSpec,
    _CascadeSpec,
    _LastingSpec,
    _RewardOptions,
    _LiveRewardSpec,
    _TrainerRewardSpec,
    total=False,
):
    policy: str
    method: Literal["auto", "debate", "single", "vote", "jury", "cascade"]
    judge: JudgeChoice
    samples: int
    kl: float
    gspo: bool


class CourtOptions(
    _ClusterSpec,
    _Endpoint,
    _CallSpec,
    _BatchSpec,
    _FileSpec,
    _ColumnSpec,
    _MethodOptions,
    _JudgeSpec,
    _CalibratedSpec,
    _CascadeSpec,
    _ReviewOptions,
    _DryRunOption,
    _GateOptions,
    _ReadingOptions,
    _WritingOptions,
    _RewardOptions,
    _LastingSpec,
    _LiveRewardSpec,
    _TrainSpec,
    _PolicySpec,
    _TrainerRewardSpec,
    total=False,
):
    method: (
        Literal["auto", "debate", "single", "vote", "jury", "cascade"]
        | Literal["auto", "debate", "single", "vote", "jury"]
    )
    judge: JudgeChoice | None
    agreement: float | None
    unsure: File | None
    name: str
    purpose: str | None
    sample: int
    rounds: int
    patience: int
    ablate: (
        list[Literal["generator", "reflector", "referee"]] | tuple[Literal["generator", "reflector", "referee"], ...]
    )
    split_by: str | None
    validation_rows: int
    test_rows: int
    predictions: str | None
    scores: str | None
    threshold: float | None
    by: list[str] | tuple[str, ...]
    cluster: list[str] | tuple[str, ...]
    trained_on: Data | None
    skip: (
        list[Literal["auto", "vote", "jury", "debate", "ablations", "cascade"]]
        | tuple[Literal["auto", "vote", "jury", "debate", "ablations", "cascade"], ...]
    )
    data: Data | None
    fail_if_worse: float | None
    repeats: int
    attacks: int
    verdicts: Data | None
    preferences: Data | None
    kind: Literal["preference", "kto", "sft"]
    format: Literal["trl", "trl-plain", "llama-factory"]
    policy: str | None
    samples: int | None
    per_prompt: int
    min_margin: float
    match_lengths: bool
    host: str
    port: int
    max_waiting: int
    gather_timeout: float
    linear: bool
    backbone: str
    max_length: int
    kl: float
    gspo: bool
