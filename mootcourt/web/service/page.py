"""An OpenAPI description as one plain page, which needs nothing from another site."""

import json
from typing import Any

from jinja2 import Environment, PackageLoader

Schema = dict[str, Any]


def describe_api(api: Schema, base_url: str, *, needs_token: bool) -> str:
    def fields(message: Schema | None) -> list[Schema]:
        if message is None:
            return []
        name = message["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
        schema = api["components"]["schemas"][name]
        return [
            {**field, "name": name, "type": _type_of(field), "optional": name not in schema.get("required", ())}
            for name, field in schema["properties"].items()
        ]

    routes, refusals = [], dict[str, str]()
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            sent, replies = fields(operation.get("requestBody")), operation["responses"]
            example = json.dumps({field["name"]: field["examples"][0] for field in sent if "examples" in field})
            route = {"method": method.upper(), "path": path, "about": operation["description"], "example": example}
            routes.append({**route, "sent": sent, "answered": fields(replies["200"])})
            refusals |= {status: reply["description"] for status, reply in replies.items() if status != "200"}
    page = Environment(loader=PackageLoader("mootcourt.web"), autoescape=True).get_template("service_api.html")
    return page.render(api["info"], routes=routes, refusals=refusals, url=base_url.rstrip("/"), token=needs_token)


def _type_of(schema: Schema) -> str:
    if "anyOf" in schema:
        return " or ".join(map(_type_of, schema["anyOf"]))
    if "enum" in schema:
        return ", ".join(schema["enum"])
    return f"[{_type_of(schema['items'])}]" if "items" in schema else schema.get("type", "object")
