"""How harnesses tell a model that its reply had the wrong form, and that nothing was run."""

_OPENINGS = (
    # mini-swe-agent
    "Please always provide EXACTLY ONE action",
    "Format error",
    "Tool call error:",
    "No tool calls found in the response",
    # SWE-agent
    "Your output was not formatted correctly",
    "Your last output did not use any tool calls",
    "Your last output included multiple tool calls",
    "Your action could not be parsed properly",
    # Terminus
    "Previous response had parsing errors",
)


def is_rejection(message: str | None) -> bool:
    return (message or "").lstrip().startswith(_OPENINGS)
