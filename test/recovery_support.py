"""Blocked missions on the small farm, and a scripted model server."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from acres_ros.evaluation.scouting_jobs import drive_job
from acres_ros.runtime.resolving import resolve
from acres_ros.tasks.scouting.arguments import ScoutingArguments


def scenario_file(folder, *things, **more):
    path = folder / "scenario.json"
    path.write_text(json.dumps({"things": things, **more}))
    return str(path)


def on(leg, share, kind="bale", field=None, **more):
    return {"kind": kind, "at": {"leg": leg, "share": share, **({"field": field} if field else {})}, **more}


def blocked_run(farm, folder, scenario, fields="3", **more):
    """The result, the decisions and the driven track."""
    given = {"farm": str(farm), "fields": fields, "scenario": scenario, "out": str(folder / "out"), **more}
    mission = resolve(ScoutingArguments.parse(given))
    result, said, track, _ = drive_job(mission, mission.plan_tour().route)
    return result, [directive.decision for directive in said.values() if directive.decision], track


def call(name, arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"tool_calls": [{"id": "1", "type": "function", "function": {"name": name, "arguments": text}}]}


class Refusal(NamedTuple):
    status: int
    body: object
    headers: dict


@contextmanager
def model_server(*script):
    """Gives each reply in turn, then the last: a message, a status, a raw body, or a delay and a reply.

    A function is called with the request, and returns one of those or a `Refusal`.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(body | {"key": self.headers["Authorization"], "time_s": time.monotonic()})
            reply, status = script[min(len(requests), len(script)) - 1], 200
            reply, headers = reply(body) if callable(reply) else reply, {}
            if isinstance(reply, Refusal):
                status, headers, reply = reply.status, reply.headers, json.dumps(reply.body).encode()
            if isinstance(reply, tuple):
                time.sleep(reply[0])
                reply = reply[1]
            if isinstance(reply, int):
                headers = {"retry-after-ms": "1"}  # Or the SDK would wait for seconds.
                status, reply = reply, json.dumps({"error": {"message": self.headers["Authorization"]}}).encode()
            elif isinstance(reply, dict):
                choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **reply}}
                head = {"id": str(len(requests)), "object": "chat.completion", "created": 0, "model": body["model"]}
                reply = json.dumps(head | {"choices": [choice]}).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # A client that has timed out
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield {"model_url": f"http://127.0.0.1:{server.server_port}/v1", "model": "scripted"}, requests
        finally:
            server.shutdown()
