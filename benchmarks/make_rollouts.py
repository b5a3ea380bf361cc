"""Write a simulated Codex session under OUT/sessions, and print its true totals as JSON."""

import argparse
import base64
import json
import random
from collections import Counter
from pathlib import Path

from make_round import lines, stamp
from make_session import SOURCE

MODEL = "gpt-5"
ROOT = "01a20000-0000-7000-8000-000000000000"


class Thread:
    def __init__(self, rng, key, at, task, path=None):
        self.rng, self.key, self.at, self.rows, self.total = rng, key, at, [], Counter()
        self.turn, self.context, self.calls = key.replace("-8000-", "-9000-"), 0, 0
        spawn = {"parent_thread_id": ROOT, "depth": 1, "agent_path": path}
        source = {"subagent": {"thread_spawn": spawn}} if path else "exec"
        about = {"cwd": "/srv/shop", "cli_version": "0.177.3", "model_provider": "openai", "source": source}
        self.add("session_meta", id=key, session_id=ROOT, **about)
        self.add("event_msg", type="task_started", turn_id=self.turn)
        self.add("turn_context", turn_id=self.turn, cwd="/srv/shop", model=MODEL)
        self.item("message", role="user", content=[{"type": "input_text", "text": task}])

    def add(self, kind, /, **payload):
        self.rows.append({"timestamp": stamp(self.at), "ordinal": len(self.rows), "type": kind, "payload": payload})

    def item(self, kind, **fields):
        passed_on = {"internal_chat_message_metadata_passthrough": {"turn_id": self.turn}}
        self.add("response_item", type=kind, id=f"item_{self.rng.getrandbits(128):032x}", **fields, **passed_on)
        self.rows[-1]["metadata"] = {"history_sequence": len(self.rows), "client_authored": False}

    def completed(self, **item):
        self.add("event_msg", type="item_completed", thread_id=self.key, turn_id=self.turn, item=item)

    def pay(self):
        """Writes a call's usage record, and returns the counters that Codex writes a little later."""
        cached, output = self.context, self.rng.randrange(20, 900)
        self.context += self.rng.randrange(100, 700) if cached else 12_000
        usage = {"input_tokens": self.context, "cached_input_tokens": cached, "cache_write_input_tokens": 0}
        usage |= {"output_tokens": output, "reasoning_output_tokens": output // 3}
        self.total.update(usage)
        self.calls += 1
        total = dict(self.total)
        ids = {"thread_id": self.key, "turn_id": self.turn, "session_id": ROOT, "response_id": f"resp_{self.calls}"}
        self.add(
            "token_usage_record", **ids, model=MODEL, usage=usage, turn_token_usage=total, thread_token_usage=total
        )
        return {"total_token_usage": total, "last_token_usage": usage, "model_context_window": 258_400}

    def use(self, name, given, output, **shown):
        """One model call, with the tool call that it makes."""
        self.at += self.rng.randrange(500, 9_000)
        call, thought = f"call_{self.key[-4:]}_{self.calls}", base64.b64encode(self.rng.randbytes(600)).decode()
        self.completed(type="Reasoning", id=f"rs_{call}", summary_text=["On to the next file."])
        self.item("reasoning", summary=[], content=None, encrypted_content=thought)
        if isinstance(given, str):
            kind, given = "custom_tool_call", {"input": given}
        else:
            kind, given = "function_call", {"arguments": json.dumps(given)}
        self.item(kind, name=name, call_id=call, **given)
        self.at += 100
        self.completed(id=call, **shown)
        counters = self.pay()
        self.item(f"{kind}_output", call_id=call, output=output)
        self.add("event_msg", type="token_count", info=counters, rate_limits={"limit_id": "codex", "primary": None})

    def finish(self, answer, folder):
        self.at += 900
        self.item("message", role="assistant", content=[{"type": "output_text", "text": answer}])
        self.add("event_msg", type="token_count", info=self.pay())
        self.add("event_msg", type="task_complete", turn_id=self.turn, last_agent_message=answer)
        path = folder / f"rollout-2026-07-01T00-00-00-{self.key}.jsonl"
        path.write_text(lines(self.rows))
        self.rows = []
        return path


def work(thread, step):
    """Returns whether the step failed."""
    rng, path = thread.rng, f"/srv/shop/mod_{step}.py"
    if rng.random() < 0.2:
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{SOURCE % (step, step)}+    pass\n*** End Patch"
        thread.use("apply_patch", patch, f"Success. Updated the following files:\nM {path}", type="FileChange")
        return False
    command = rng.choice([f"sed -n 1,200p {path}", f"pytest tests/test_{step}.py", f"rg field_{step}"])
    failed = command.startswith("pytest") and rng.random() < 0.2
    text = "".join(SOURCE % (n, n) for n in range(int(rng.expovariate(1 / 60))))
    output = f"Wall time: 0.1 seconds\nProcess exited with code {failed:d}\nOutput:\n{text}"
    given = {"cmd": command, "workdir": "/srv/shop"}
    thread.use("exec_command", given, output, type="CommandExecution", aggregated_output=text)
    return failed


def make_rollouts(out, workers=50, calls=320, seed=1):
    rng, folder = random.Random(seed), Path(out) / "sessions/2026/07/01"
    folder.mkdir(parents=True, exist_ok=True)
    root, errors = Thread(rng, ROOT, 0, "Port the shop."), 0
    threads = [root]
    for number in range(workers):
        key, path, task = f"{ROOT[:-8]}{number + 1:08x}", f"/root/port_{number}", f"Port module {number}"
        given, started = {"task_name": f"port_{number}", "message": task}, {"kind": "started", "agent_thread_id": key}
        root.use("spawn_agent", given, json.dumps({"task_name": path}), type="SubAgentActivity", **started)
        threads.append(worker := Thread(rng, key, root.at, task, path))
        errors += sum(work(worker, step) for step in range(calls))
        worker.finish("Done.", folder)
        if number % 5 == 4 or number == workers - 1:
            root.at = max(thread.at for thread in threads)
    return {
        "transcript": str(root.finish("All ported.", folder)),
        "workers": workers,
        "calls": sum(thread.calls for thread in threads),
        "tokensIn": sum(thread.total["input_tokens"] for thread in threads),
        "tokensOut": sum(thread.total["output_tokens"] for thread in threads),
        "toolErrors": errors,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("--workers", type=int, default=50)
    parser.add_argument("--calls", type=int, default=320, help="model calls per worker (320 gives about 200 MB)")
    parser.add_argument("--seed", type=int, default=1)
    print(json.dumps(make_rollouts(**vars(parser.parse_args()))))
