"""A deprecation that jaxtv causes fails the test that meets it. Others' do not."""

import warnings

import jax
import pytest


def defined_in(module, source, **names):
    scope = {"__name__": module, "warnings": warnings, **names}
    exec(source, scope)
    return scope["function"]


def calling(module, function):
    return defined_in(module, "def function(): called()", called=function)


@pytest.mark.parametrize("category", ["DeprecationWarning", "FutureWarning"])
@pytest.mark.parametrize("stacklevel", [1, 2])
def test_it_fails_where_jaxtv_is_the_caller_whoever_is_blamed(category, stacklevel):
    source = f"def function(): warnings.warn('old', {category}, stacklevel={stacklevel})"
    deprecated = defined_in("jax.old", source)
    with pytest.raises(Warning, match="old"):
        calling("jaxtv.part", jax.jit(deprecated))()
    with pytest.warns(Warning, match="old"):
        calling("jaxtv.part", calling("flax.part", deprecated))()


def test_it_fails_on_a_warning_from_compiled_code_that_names_jaxtv():
    with pytest.raises(DeprecationWarning):
        warnings.warn_explicit("old", DeprecationWarning, "part.py", 1, "jaxtv.part")
