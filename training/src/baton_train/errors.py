from pydantic import ValidationError


class TrainingError(Exception):
    """Its message is shown with no traceback, so it names the cause and the fix."""


def faults_of(error: ValidationError) -> str:
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
        for fault in error.errors()
    )
