"""Prints the OpenAPI document. The browser app's types are made from it."""

import json

from frontend_api.app import create_api

if __name__ == "__main__":
    print(json.dumps(create_api().openapi(), indent=1))
