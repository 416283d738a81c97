CREATE TABLE orders(id INTEGER PRIMARY KEY, customer TEXT, amount REAL);
INSERT INTO orders SELECT value, printf('customer %d', value * 7919 % 20011), value % 997 / 10.0
  FROM generate_series(1, 600000);
CREATE INDEX by_customer ON orders(customer);
SELECT customer, sum(amount) FROM orders GROUP BY customer ORDER BY 2 DESC LIMIT 3;
SELECT count(*) FROM orders WHERE customer LIKE '%42%';
