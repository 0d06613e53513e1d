CREATE TABLE categories (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE
);
INSERT INTO categories (name) VALUES ('Garden'), ('Kitchen'), ('Office'), ('Outdoors'), ('Toys & Games');

CREATE TYPE product_status AS ENUM ('draft', 'active', 'retired');

CREATE TABLE products (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sku varchar(16) NOT NULL UNIQUE,
    name varchar(80) NOT NULL,
    category_id integer NOT NULL REFERENCES categories,
    price numeric(10, 2) NOT NULL CONSTRAINT price_is_positive CHECK (price > 0),
    stock integer NOT NULL DEFAULT 0,
    status product_status NOT NULL DEFAULT 'active',
    released_on date,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now()
);

-- Some products of price-list.csv, so that it has something to change.
INSERT INTO products (sku, name, category_id, price, stock, released_on) VALUES
    ('GA-1001', 'Watering can, 5 l', 1, 14.90, 120, '2023-03-01'),
    ('GA-1002', 'Pruning shears', 1, 22.50, 64, '2023-03-01'),
    ('GA-1003', 'Greenhouse, 6 m²', 1, 1149.00, 3, '2023-04-17'),
    ('KI-2001', 'Crème brûlée torch', 2, 27.00, 41, '2022-11-14'),
    ('KI-2002', 'Cast-iron pan, 28 cm', 2, 49.00, 85, '2022-11-14'),
    ('OF-3001', 'Standing desk', 3, 579.00, 12, '2024-01-22'),
    ('OF-3002', 'Desk lamp', 3, 39.90, 230, '2024-01-22');

CREATE TABLE customers (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    email text NOT NULL,
    full_name text NOT NULL,
    phone text,
    postcode varchar(10),
    joined_on date,
    newsletter boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX ON customers (lower(email));
