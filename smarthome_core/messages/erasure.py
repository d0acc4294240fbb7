"""Deleting an account."""

from smarthome_core.fields import Input
from smarthome_core.messages.accounts import HashesPassword, Password


class AccountDeletion(Input):
    password: Password


class DeleteAccount(HashesPassword[None]):
    scope = "admin"
    deletion: AccountDeletion
