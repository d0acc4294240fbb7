"""Deleting an account."""

from smarthome_core.fields import Id
from smarthome_core.messages.accounts import HashesPassword, Password, SecondStep
from smarthome_core.messages.base import Deletion


class AccountDeletion(SecondStep):
    password: Password


class DeleteAccount(HashesPassword[None]):
    scope = "admin"
    deletion: AccountDeletion


class DeleteUser(Deletion[None]):
    lane = "slow"
    operator_only = True
    user_id: Id
