"""Refuses API input that PostgreSQL, UTF-8 or a validator could not take, before any route sees it."""

import json
from typing import Any

from django.http import HttpRequest
from django.utils.datastructures import MultiValueDict
from ninja.errors import ValidationError
from ninja.parser import Parser

from decisions.providers.strict_json import BAD_TEXT, NOT_FINITE, TOO_DEEP, UNSTORABLE, InvalidRequest, Path, check_json

MESSAGES = {
    BAD_TEXT: "Text must not hold a NUL or half a surrogate pair.",
    NOT_FINITE: "A number must be finite.",
    TOO_DEEP: f"The body {TOO_DEEP}.",
}


class CheckingParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        try:
            document = json.loads(request.body)
        except RecursionError:
            raise _refusal(("body",), MESSAGES[TOO_DEEP]) from None
        except ValueError:
            raise _refusal(("body",), "The body is not valid JSON in UTF-8.") from None
        return _checked(document, "body")

    def parse_querydict(self, data: MultiValueDict[str, Any], list_fields: list[str], request: HttpRequest) -> Any:
        return _checked(super().parse_querydict(data, list_fields, request), "query")


def _checked(value: object, where: str) -> object:
    try:
        check_json(value, UNSTORABLE)
    except InvalidRequest as error:
        raise _refusal((where, *error.path), MESSAGES[error.reason]) from None
    return value


def _refusal(location: Path, message: str) -> ValidationError:
    return ValidationError([{"type": "value_error", "loc": list(location), "msg": message}])
