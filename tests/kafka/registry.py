"""A stand-in for a Confluent schema registry, with one subject."""
import base64
import contextlib
import http.server
import io
import json
import threading

import avro.io
import avro.schema

USER_INFO = "reports:registry-secret"
AUTHORIZATION = f"Basic {base64.b64encode(USER_INFO.encode()).decode()}"


def encode(schema, row):
    out = io.BytesIO()
    writer = avro.io.DatumWriter(avro.schema.parse(json.dumps(schema)))
    writer.write(row, avro.io.BinaryEncoder(out))
    return out.getvalue()


def decode(schema, payload):
    reader = avro.io.DatumReader(avro.schema.parse(json.dumps(schema)))
    return reader.read(avro.io.BinaryDecoder(io.BytesIO(payload)))


class Handler(http.server.BaseHTTPRequestHandler):
    def answer(self):
        registry = self.server
        if self.headers["Authorization"] != AUTHORIZATION:
            return 401, {"error_code": 401}
        if registry.is_down:
            return 503, {}
        if self.path == f"/subjects/{registry.subject}/versions/latest":
            number = max(registry.schemas)
            return 200, {"id": number, "schema": json.dumps(registry.schemas[number])}
        for number, schema in list(registry.schemas.items()):
            if self.path == f"/schemas/ids/{number}":
                return 200, {"schema": json.dumps(schema)}
        return 404, {"error_code": 40403 if self.path.startswith("/schemas/") else 40401}

    def do_GET(self):
        status, reply = self.answer()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


class Registry(http.server.ThreadingHTTPServer):
    def __init__(self, subject, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.subject, self.schemas, self.is_down = subject, {}, False
        self.url = f"http://127.0.0.1:{self.server_port}"

    @contextlib.contextmanager
    def running(self):
        threading.Thread(target=self.serve_forever).start()
        with self:
            try:
                yield self
            finally:
                self.shutdown()

    def frame(self, number, row):
        return b"\0" + number.to_bytes(4, "big") + encode(self.schemas[number], row)
