"""Buildings: groups of homes with one staff. A building is itself a `Home` of kind `building`."""

from smarthome_core.fields import Id
from smarthome_core.messages.base import Deletion, Page, Read, Write
from smarthome_core.messages.homes import Home, NewHome
from smarthome_core.messages.overview import ConcernQuery, HomeStatus


class CreateBuilding(Write[Home]):
    building: NewHome


class ListBuildingHomes(Read[Page[HomeStatus]]):
    lane = "slow"
    building_id: Id
    query: ConcernQuery


class CreateBuildingHome(Write[Home]):
    lane = "own"
    building_id: Id
    home: NewHome


class AddHomeToBuilding(Write[Home]):
    grants_access = True
    lane = "own"
    building_id: Id
    home_id: Id


class RemoveHomeFromBuilding(Deletion[Home]):
    grants_access = True
    lane = "own"
    building_id: Id
    home_id: Id
