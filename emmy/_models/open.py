"""From a model's name to its back end."""

from functools import cache

from emmy._base.errors import InputError
from emmy._models.endpoint import PREFIX, Endpoint
from emmy._models.local import Local
from emmy._models.model import Model


def open_model(model: str | Model) -> Model:
    """The model of this name, which loads nothing and calls nothing until it is asked a question.

    >>> open_model("openai:llama@http://localhost:8080/v1").name
    'openai:llama@http://localhost:8080/v1'
    """
    if isinstance(model, Model):
        return model
    # The value is not shown, as a mistyped address may hold a password.
    if not isinstance(model, str) or not model.strip() or ("://" in model and not model.startswith(PREFIX)):
        raise InputError(
            'model: is not a model\'s name. Pass one such as "HuggingFaceTB/SmolLM2-135M-Instruct", '
            f'a folder, or "{PREFIX}MODEL@http://host:port/v1".'
        )
    return _named(model)


@cache
def _named(name: str) -> Model:
    return Endpoint(name) if name.startswith(PREFIX) else Local(name)
