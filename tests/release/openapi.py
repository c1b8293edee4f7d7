"""
Says where one OpenAPI document no longer offers what an earlier one did.

Only what travels over HTTP counts. Descriptions, operation ids and the names of schemas may change.
"""

UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")


def breaks(old, new):
    return list(_Comparison(old, new).operations())


class _Comparison:
    def __init__(self, old, new):
        self.old, self.new = old, new

    def operations(self):
        for path, methods in self.old["paths"].items():
            for method, was in methods.items():
                where = f"{method.upper()} {path}"
                if now := self.new["paths"].get(path, {}).get(method):
                    yield from self.operation(where, was, now)
                else:
                    yield f"{where} is gone"

    def operation(self, where, was, now):
        if any(way not in _ways_in(self.new, now) for way in _ways_in(self.old, was)):
            yield f"{where} is authorised in another way"
        yield from self.schema(f"{where} parameters", _parameters(was), _parameters(now), sent=True)
        was_body, body = was.get("requestBody", {}), now.get("requestBody", {})
        if body.get("required") and not was_body.get("required"):
            yield f"{where} now requires a body"
        yield from self.content(f"{where} body", was_body, body, sent=True)
        for status, response in was["responses"].items():
            if status in now["responses"]:
                yield from self.content(f"{where} {status}", response, now["responses"][status], sent=False)
            else:
                yield f"{where} {status} is gone"

    def content(self, where, was, now, *, sent):
        for header in was.get("headers", {}).keys() - now.get("headers", {}).keys():
            yield f"{where} header {header} is gone"
        for media_type, described in was.get("content", {}).items():
            if media_type in now.get("content", {}):
                schemas = described.get("schema", {}), now["content"][media_type].get("schema", {})
                yield from self.schema(where, *schemas, sent=sent)
            else:
                yield f"{where} is no longer {media_type}"

    def schema(self, where, was, now, *, sent, within=()):
        """`sent` is true for what the client sends, which may widen. What it receives must keep its types."""
        if (was, now) in within:  # A schema that contains itself.
            return
        within = (*within, (was, now))
        if sent and "default" in was and now.get("default") != was["default"]:
            yield f"{where} changed its default from {was['default']!r} to {now.get('default')!r}"
        old, new = _alternatives(self.old, was), _alternatives(self.new, now)
        old_types, new_types = ({one.get("type", "anything") for one in each} for each in (old, new))
        narrow, wide = (old_types, new_types) if sent else (new_types, old_types)
        if "anything" not in wide and narrow - wide - ({"integer"} if "number" in wide else set()):
            yield f"{where} was {' or '.join(sorted(old_types))}, and is {' or '.join(sorted(new_types))}"
            return
        for one in old:
            alike = [other for other in new if other.get("type") == one.get("type")]
            tries = [list(self.alternative(where, one, other, sent=sent, within=within)) for other in alike]
            yield from min(tries, key=len, default=[])

    def alternative(self, where, was, now, *, sent, within):
        was_required, required = set(was.get("required", [])), set(now.get("required", []))
        for name, field in was.get("properties", {}).items():
            if name not in now.get("properties", {}):
                yield f"{where}.{name} is gone"
                continue
            yield from self.schema(f"{where}.{name}", field, now["properties"][name], sent=sent, within=within)
            if not sent and name in was_required - required:
                yield f"{where}.{name} may now be left out"
        for part in ("items", "additionalProperties"):
            if isinstance(was.get(part), dict):
                inner = now[part] if isinstance(now.get(part), dict) else {}
                yield from self.schema(f"{where}[]", was[part], inner, sent=sent, within=within)
        if _values(now) and (lost := [value for value in _values(was) if value not in _values(now)]):
            yield f"{where} lost the values {lost}"
        if sent:
            yield from (f"{where}.{name} is now required" for name in sorted(required - was_required))
            yield from (f"{where} has a stricter {rule}" for rule in _stricter(was, now))


def _stricter(was, now):
    yield from (bound for bound in UPPER_BOUNDS if bound in now and now[bound] < was.get(bound, float("inf")))
    yield from (bound for bound in LOWER_BOUNDS if bound in now and now[bound] > was.get(bound, float("-inf")))
    if "pattern" in now and now["pattern"] != was.get("pattern"):
        yield "pattern"
    if _values(now) and not _values(was):
        yield "list of values"
    if now.get("additionalProperties") is False and was.get("additionalProperties") is not False:
        yield "rule for unknown fields"


def _values(schema):
    return [schema["const"]] if "const" in schema else schema.get("enum", [])


def _alternatives(document, schema):
    """The schemas that a value may fit, with references followed and unions spread out."""
    if "$ref" in schema:
        return _alternatives(document, document["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
    if len(schema.get("allOf", [])) == 1:
        return _alternatives(document, schema["allOf"][0])
    if union := schema.get("anyOf") or schema.get("oneOf"):
        shared = {rule: value for rule, value in schema.items() if rule not in ("anyOf", "oneOf")}
        return [shared | one for member in union for one in _alternatives(document, member)]
    if isinstance(schema.get("type"), list):
        # An object's rules say nothing about the null that may stand in its place.
        return [{"type": one} if one == "null" else schema | {"type": one} for one in schema["type"]]
    return [schema]


def _parameters(operation):
    """An operation's parameters as the schema of one object."""
    named = {f"{one['in']}:{one['name']}": one for one in operation.get("parameters", [])}
    return {
        "type": "object",
        "properties": {name: one["schema"] for name, one in named.items()},
        "required": [name for name, one in named.items() if one.get("required")],
    }


def _ways_in(document, operation):
    schemes = document["components"].get("securitySchemes", {})
    ways = [schemes[name] for way in operation.get("security", []) for name in way]
    return [(way["type"], way.get("scheme")) for way in ways] or ["open to all"]
