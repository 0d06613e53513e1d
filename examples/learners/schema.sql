CREATE TABLE workspaces (
    id   serial PRIMARY KEY,
    name text NOT NULL UNIQUE
);

CREATE TABLE teams (
    id           serial PRIMARY KEY,
    workspace_id integer NOT NULL REFERENCES workspaces,
    name         text NOT NULL,
    UNIQUE (workspace_id, name)
);

CREATE TABLE users (
    id            bigserial PRIMARY KEY,
    workspace_id  integer NOT NULL REFERENCES workspaces,
    email         text NOT NULL,
    name          text NOT NULL,
    team_id       integer REFERENCES teams,
    password_hash text NOT NULL,
    UNIQUE (workspace_id, email)
);

CREATE TABLE memberships (
    user_id      bigint NOT NULL REFERENCES users,
    workspace_id integer NOT NULL REFERENCES workspaces,
    role         text NOT NULL,
    PRIMARY KEY (user_id, workspace_id)
);

INSERT INTO workspaces (name) VALUES ('North'), ('South');
INSERT INTO teams (workspace_id, name) VALUES (1, 'Sales'), (1, 'Support'), (1, 'Legal'), (2, 'Sales'), (2, 'Support');
