// Variables by which an evaluation keeps the user's own set-up from its agents.

/** If it is set, no skill or sub-agent is read from the home folder. */
export const NO_HOME_SKILLS = 'GLOVEBOX_NO_HOME_SKILLS';

/** If it is set, the user's package registries do not count as named hosts. */
export const NO_REGISTRIES = 'GLOVEBOX_NO_REGISTRIES';

/** If it is set, the system prompt does not name the workspace, whose name is random. */
export const SCRATCH_WORKSPACE = 'GLOVEBOX_SCRATCH_WORKSPACE';
