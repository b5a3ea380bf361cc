"""A pydantic-ai supervisor and its workers on a scripted model, traced as docs/guide/tracing.md says.

Run as a program, it does the job once for each argument, and then writes what the model sent to `sent.json`.
"""

import json
import sys
from pathlib import Path

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage

# The workers that each agent asks for in each reply. The tester's second call fails.
SCRIPT = {
    "supervisor": [["researcher", "coder"], ["tester"], []],
    "researcher": [[]],
    "coder": [["reviewer"], []],
    "reviewer": [[]],
    "tester": [["linter"]],
    "linter": [[]],
}
sent = []


def agent_called(name):
    replies = iter(SCRIPT[name])

    async def reply(messages, info):
        if (workers := next(replies, None)) is None:
            raise ConnectionError("the model is overloaded")
        count = len(sent) + 1
        usage = RequestUsage(input_tokens=1000 + 137 * count, output_tokens=11 * count, cache_read_tokens=64 * count)
        sent.append({"agent": name, "in": usage.input_tokens, "out": usage.output_tokens, "cached": 64 * count})
        calls = [ToolCallPart("delegate", {"worker": worker}) for worker in workers]
        return ModelResponse(calls or [TextPart("Finished.")], usage=usage)

    return Agent(FunctionModel(reply, model_name="gpt-4.1"), name=name, tools=[delegate])


async def delegate(worker: str) -> str:
    try:
        return (await agent_called(worker).run("Do your part.")).output
    except ConnectionError as error:
        return f"It failed: {error}"


if __name__ == "__main__":
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    Agent.instrument_all()
    for task in sys.argv[1:]:
        agent_called("supervisor").run_sync(task)
    Path("sent.json").write_text(json.dumps(sent))
