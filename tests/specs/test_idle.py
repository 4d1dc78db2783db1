import pytest

from mootcourt import InputError
from mootcourt.specs.evaluate import MethodsSpec
from mootcourt.specs.label import LabelSpec
from mootcourt.specs.rank import RankSpec
from mootcourt.specs.train import RewardModelSpec


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        (LabelSpec, {"juror": ["a", "b"]}, "--juror has no effect without --method jury"),
        (LabelSpec, {"votes": 3}, "--votes has no effect without --method vote"),
        (LabelSpec, {"method": "single", "without": ["reflect"]}, "--without has no effect without --method debate"),
        (LabelSpec, {"first_model": "small"}, "--first-model has no effect without --method cascade"),
        (LabelSpec, {"shots": 5}, "--shots has no effect without --exemplars"),
        (LabelSpec, {"workers": 2}, "--workers has no effect without --ray"),
        (RankSpec, {"reward": "binary", "schedule": "both-orders"}, "--schedule has no effect on --reward binary"),
        (RewardModelSpec, {"name": "tone", "linear": True, "batch_size": 4}, "no effect on a --linear model"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused_unless_it_is_a_default(spec, options, message):
    with pytest.raises(InputError, match=message):
        spec.build(options)
    *kept, (name, value) = options.items()
    assert getattr(spec.build(dict(kept), defaults={name: value}), name) == value


def test_methods_takes_the_options_of_every_method_that_it_tries():
    assert MethodsSpec.build({"votes": 3, "juror": ["a", "b"], "max_error": 0.2}).votes == 3
    with pytest.raises(InputError, match="--votes"):
        MethodsSpec.build({"votes": 3, "skip": ["vote"]})


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"fail_under": 90}, "--fail-under should be less than or equal to 1. It is a share, so 0.2 means 20%."),
        ({"method": "jury"}, "A jury needs at least two different models. Give --juror NAME once for each."),
        ({"reviews_of": "other"}, "--reviews-of has no effect without --reviews."),
    ],
)
def test_a_wrong_option_is_explained_in_whole_sentences(options, said):
    with pytest.raises(InputError) as refused:
        LabelSpec.build(options)
    assert str(refused.value) == said
