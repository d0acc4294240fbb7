"""The one place where errors become HTTP: RFC 9457 problem JSON with a stable `code`."""

from http import HTTPStatus

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import Response

from smarthome_core.errors import (
    EDIT_CONFLICT,
    FieldError,
    Invalid,
    Kind,
    Malformed,
    NotFound,
    PlatformError,
)
from smarthome_core.fields import Output

MEDIA_TYPE = "application/problem+json"
STATUS: dict[Kind, int] = {
    "malformed": 400,
    "unauthenticated": 401,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "too_large": 413,
    "invalid": 422,
    "too_many": 429,
    "internal": 500,
    "unavailable": 503,
}
_HEADERS: dict[Kind, dict[str, str]] = {
    "unauthenticated": {"WWW-Authenticate": "Bearer"},
    "too_many": {"Retry-After": "10"},
    "unavailable": {"Retry-After": "1"},
}
_FRAMEWORK_CODES = {400: "malformed_request", 404: "not_found", 413: "too_large"}
_FRAMEWORK_DETAILS = {
    "Not Found": "There is nothing at this address.",
    "Method Not Allowed": "This route does not take that method. /docs lists those that it does.",
    "There was an error parsing the body": "The body must be JSON, in UTF-8.",
}


class Problem(Output):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str
    errors: list[FieldError]


def problem_response(error: PlatformError, status: int | None = None) -> Response:
    status = status or (412 if error.code == EDIT_CONFLICT else STATUS[error.kind])
    problem = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        code=error.code,
        detail=error.explanation,
        errors=error.errors,
    )
    response = Response(problem.model_dump_json(), status, _HEADERS.get(error.kind), MEDIA_TYPE)
    if error.retry_after_s:
        response.headers["Retry-After"] = str(error.retry_after_s)
    return response


def translate_errors(api: FastAPI) -> None:
    @api.exception_handler(PlatformError)
    async def refused(_: HTTPConnection, error: PlatformError) -> Response:
        return problem_response(error)

    @api.exception_handler(RequestValidationError)
    async def invalid(_: HTTPConnection, error: RequestValidationError) -> Response:
        return problem_response(_explain(error))

    @api.exception_handler(HTTPException)
    async def refused_by_framework(_: HTTPConnection, error: HTTPException) -> Response:
        code = _FRAMEWORK_CODES.get(error.status_code, HTTPStatus(error.status_code).name.lower())
        detail = _FRAMEWORK_DETAILS.get(error.detail, error.detail)
        response = problem_response(PlatformError(detail, code=code), error.status_code)
        response.headers.update(error.headers or {})
        return response

    @api.exception_handler(Exception)
    async def crashed(_: HTTPConnection, _error: Exception) -> Response:
        return problem_response(PlatformError("Something went wrong on our side."))


def _explain(error: RequestValidationError) -> PlatformError:
    problems = error.errors()
    first = problems[0]
    if any(each["loc"][0] == "path" for each in problems):
        return NotFound("Nothing has that id.")
    if first["type"] == "json_invalid":
        reason = f"stops being valid JSON at character {first['loc'][1]}"
        return Malformed(reason, code="malformed_json", field="body")
    if isinstance(first.get("input"), bytes):
        return Malformed("must be application/json", field="Content-Type")
    return Invalid.from_validation({**each, "loc": each["loc"][1:]} for each in problems)
