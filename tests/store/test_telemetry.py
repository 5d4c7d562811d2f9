"""Spans, as a real OTLP collector would get them."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from support.fake_api import call


def test_a_turn_is_exported_with_no_text_and_only_when_asked(world):
    bodies = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        world.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{collector.server_port}"
        world.cli("run", "Unobserved.")
        assert bodies == []
        world.configure("telemetry = true\n")
        world.api.play([call("task", prompt="Look."), call("read", path="private-name.txt"), "Nothing.", "Done."])
        world.cli("run", "--continue", "Private words.")
        collector.shutdown()
    (body,) = bodies
    spans = ExportTraceServiceRequest.FromString(body).resource_spans[0].scope_spans[0].spans
    names = {span.span_id: span.name for span in spans}
    chat, task, turn = "chat claude-sonnet-5-5", "execute_tool task", "invoke_agent toprope"
    tree = [
        (chat, turn),
        (chat, task),
        ("execute_tool read", task),
        (chat, task),
        (task, turn),
        (chat, turn),
        (turn, None),
    ]
    assert [(span.name, names.get(span.parent_span_id)) for span in spans] == tree
    assert {a.key: a.value.int_value for a in spans[0].attributes}["gen_ai.usage.output_tokens"] == 100
    assert spans[2].status.code == spans[2].status.STATUS_CODE_ERROR and b"rivate" not in body
