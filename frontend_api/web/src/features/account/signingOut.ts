/** For whatever ends several sessions. An alarm that no longer rings is easy to miss. */
export const PHONES_FALL_SILENT = "A phone that is signed out gets no alerts until they are turned on there again.";
