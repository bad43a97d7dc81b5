CREATE TABLE orders (id INTEGER PRIMARY KEY, tenant TEXT, customer TEXT, item TEXT, status TEXT);
INSERT INTO orders VALUES (1001, 'main', 'ada', 'teapot', 'shipped'), (1002, 'main', 'ada', 'kettle', 'open');
