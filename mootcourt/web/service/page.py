"""An OpenAPI description as one plain page, which needs nothing from another site."""

import json
from collections.abc import Collection

from fastapi import FastAPI
from fastapi.openapi.models import Schema
from jinja2 import Environment, PackageLoader

from mootcourt.data.needs import needed_columns

# What an example must add for a judge that needs a context or a reference, by the field that carries it.
NEEDED: dict[str, dict[str, object]] = {
    "context": {"context": "The Nile and the Danube are rivers. Paris is a city."},
    "reference": {"reference": "The Nile.", "labels": ["The Nile."]},
}


def describe_api(app: FastAPI, base_url: str, needs: Collection[str], *, needs_token: bool) -> str:
    """`needs` names what the served judge must be given besides a prompt and a response."""
    api = app.openapi()
    schemas = {name: Schema.model_validate(each) for name, each in api["components"]["schemas"].items()}
    routes, refusals = [], dict[str, str]()
    columns = dict.fromkeys(needed_columns(needs), "Its value.")
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            sent, answered = (
                schemas[body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]] if body else Schema()
                for body in (operation.get("requestBody"), operation["responses"]["200"])
            )
            fields = _properties(sent)
            needed = {name: value for need in needs for name, value in NEEDED.get(need, {}).items() if name in fields}
            if columns and "columns" in fields:
                needed["columns"] = columns
            elif "messages" in fields:  # /judge takes a row as it is
                needed |= columns
            example = {name: field.examples[0] for name, field in fields.items() if field.examples} | needed
            lacks = [need for need in needs if fields and need in NEEDED and not needed.keys() & NEEDED[need].keys()]
            if fields and not fields.keys() & {"columns", "messages"}:
                lacks += columns
            route = {"method": method.upper(), "path": path, "about": operation["description"], "lacks": lacks}
            tables = {"sent": _rows(sent, needed), "answered": _rows(answered, ())}
            routes.append({**route, **tables, "example": json.dumps(example)})
            refusals |= {code: each["description"] for code, each in operation["responses"].items() if code != "200"}
    page = Environment(loader=PackageLoader("mootcourt.web"), autoescape=True).get_template("service_api.html")
    return page.render(api["info"], routes=routes, refusals=refusals, url=base_url.rstrip("/"), token=needs_token)


def _properties(schema: Schema) -> dict[str, Schema]:
    return {name: each for name, each in (schema.properties or {}).items() if isinstance(each, Schema)}


def _rows(schema: Schema, needed: Collection[str]) -> list[dict[str, object]]:
    required = {*needed, *(schema.required or ())}
    return [
        {"name": name, "type": _type_of(field), "description": field.description, "optional": name not in required}
        for name, field in _properties(schema).items()
    ]


def _type_of(schema: object) -> str:
    if not isinstance(schema, Schema):
        return "object"
    if schema.anyOf:
        return " or ".join(map(_type_of, schema.anyOf))
    if schema.enum:
        return ", ".join(schema.enum)
    return f"[{_type_of(schema.items)}]" if schema.items else str(schema.type or "object")
