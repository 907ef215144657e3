-- One query a line. Each runs through seam on a half-merged table `ev`, and straight at the engine on a never-merged table
-- of the same name in another database. {db} is that database. January and February 2018 are merged, March is not.
-- A line may start with marks: [spark] for syntax that only Spark has, and [spark4] if Spark 3 lacks it; [jan], [feb] or
-- [none] for the merged months that the query may open. Without such a mark it may open both.
SELECT count(*) FROM ev WHERE dt > '2018011220' AND dt < '2018022015'
SELECT * FROM ev
SELECT ev.* FROM ev
SELECT dt, count(*) FROM ev GROUP BY dt
SELECT DISTINCT dt FROM ev
SELECT min(dt), max(dt), count(DISTINCT dt), count(dt) FROM ev
SELECT substr(dt, 9, 2) AS h, sum(amt) FROM ev GROUP BY substr(dt, 9, 2)
SELECT length(dt), count(*) FROM ev GROUP BY length(dt)
SELECT id, dt FROM ev ORDER BY dt DESC, id LIMIT 7
[jan] SELECT * FROM ev WHERE dt = '2018011220'
[jan] SELECT * FROM ev WHERE '2018011220' = dt
[jan] SELECT * FROM ev WHERE dt == '2018011220'
[jan] SELECT * FROM ev WHERE dt <=> '2018011220'
[jan] SELECT * FROM ev WHERE dt = "2018011220"
[jan] SELECT * FROM ev WHERE (dt) = ('2018011220')
[feb] SELECT * FROM ev WHERE dt >= '2018020100'
[feb] SELECT * FROM ev WHERE dt > '2018013123'
[jan] SELECT * FROM ev WHERE dt < '2018020100'
SELECT * FROM ev WHERE dt <= '2018020100'
[jan] SELECT * FROM ev WHERE '2018020100' > dt
[none] SELECT * FROM ev WHERE dt >= '2018030100'
[none] SELECT * FROM ev WHERE dt < '2018'
[none] SELECT * FROM ev WHERE dt = '201801'
[jan] SELECT * FROM ev WHERE dt <= '201802'
[feb] SELECT * FROM ev WHERE dt > '201802'
[none] SELECT * FROM ev WHERE dt IN ('201801', '201802')
[none] SELECT * FROM ev WHERE dt IS NULL
SELECT count(*) FROM ev WHERE dt IS NOT NULL
SELECT count(*) FROM ev WHERE dt <> '2018011220'
SELECT count(*) FROM ev WHERE dt != '2018011220' OR dt IS NULL
SELECT count(*) FROM ev WHERE NOT (dt <=> '2018011220')
SELECT count(*) FROM ev WHERE dt IS DISTINCT FROM '2018011220'
[jan] SELECT * FROM ev WHERE dt IS NOT DISTINCT FROM '2018011220'
[feb] SELECT * FROM ev WHERE dt BETWEEN '2018020100' AND '2018022015'
[jan] SELECT * FROM ev WHERE dt NOT BETWEEN '2018020100' AND '2018022823'
[jan] SELECT * FROM ev WHERE dt IN ('2018010100', '2018013123', '2018030100')
SELECT count(*) FROM ev WHERE dt NOT IN ('2018010100', '2018013123')
SELECT count(*) FROM ev WHERE dt NOT IN ('2018010100', NULL)
[jan] SELECT * FROM ev WHERE dt = '2018010100' OR dt = '2018013123'
SELECT * FROM ev WHERE dt = '2018010100' OR id % 7 = 0
[jan] SELECT * FROM ev WHERE dt < '2018011500' AND (id % 2 = 0 OR name = 'n1')
[jan] SELECT * FROM ev WHERE NOT dt >= '2018020100'
[jan] SELECT * FROM ev WHERE NOT (dt >= '2018020100' OR amt > 20)
SELECT * FROM ev WHERE NOT (dt >= '2018020100' AND amt > 20)
[spark] [feb] SELECT * FROM ev WHERE NOT NOT dt >= '2018020100'
[jan] SELECT * FROM ev WHERE dt = 2018011220
[feb] SELECT * FROM ev WHERE dt > 2018013123
[feb] SELECT * FROM ev WHERE dt BETWEEN 2018020100 AND 2018022823
[jan] SELECT * FROM ev WHERE dt IN (2018010100, 2018011220)
SELECT count(*) FROM ev WHERE dt > 201802
[spark] [jan] SELECT * FROM ev WHERE dt < 2018011220.5
[jan] SELECT * FROM ev WHERE dt LIKE '201801%'
[feb] SELECT * FROM ev WHERE dt LIKE '20180220%'
[feb] SELECT * FROM ev WHERE dt NOT LIKE '201801%'
SELECT * FROM ev WHERE dt LIKE '%20'
[jan] SELECT * FROM ev WHERE dt LIKE '2018__31__'
[none] SELECT * FROM ev WHERE dt LIKE '201801'
SELECT * FROM ev WHERE dt RLIKE '^20180[12]..00$'
[jan] SELECT * FROM ev WHERE substr(dt, 1, 6) = '201801'
[feb] SELECT * FROM ev WHERE substring(dt, 1, 8) BETWEEN '20180201' AND '20180220'
[feb] SELECT * FROM ev WHERE substr(dt, 5, 2) = '02'
[jan] SELECT * FROM ev WHERE substr(dt, 0, 6) = '201801'
[jan] SELECT * FROM ev WHERE substr(dt, 7, 2) = '31'
SELECT * FROM ev WHERE substr(dt, 9, 2) = '20'
SELECT * FROM ev WHERE substr(dt, -2) = '15'
[jan] SELECT * FROM ev WHERE substr(dt, 1, 6) = 201801
[spark] [feb] SELECT * FROM ev WHERE left(dt, 6) = '201802'
[spark] [jan] SELECT * FROM ev WHERE substring(dt FROM 1 FOR 6) = '201801'
[feb] SELECT * FROM ev WHERE CAST(dt AS BIGINT) >= 2018020100
[jan] SELECT * FROM ev WHERE CAST(substr(dt, 1, 8) AS INT) < 20180113
[spark4] [spark] [feb] SELECT * FROM ev WHERE dt::bigint >= 2018020100
[feb] SELECT * FROM ev WHERE CAST(dt AS BIGINT) / 100 >= 20180201
[feb] SELECT * FROM ev WHERE concat(dt, '0000') >= '20180201000000'
SELECT * FROM ev WHERE coalesce(dt, '2018011220') = '2018011220'
SELECT * FROM ev WHERE CASE WHEN dt < '2018011300' THEN id % 2 = 0 ELSE false END
[feb] SELECT * FROM ev WHERE dt >= date_format(DATE '2018-02-08' - INTERVAL '7' DAY, 'yyyyMMddHH')
[jan] SELECT * FROM ev WHERE dt BETWEEN date_format('2018-01-12 20:00:00', 'yyyyMMddHH') AND date_format('2018-01-31 23:00:00', 'yyyyMMddHH')
[jan] SELECT * FROM ev WHERE dt = from_unixtime(1515787200, 'yyyyMMddHH')
[none] SELECT * FROM ev WHERE dt >= date_format(date_sub(current_date, 7), 'yyyyMMddHH')
SELECT count(*) FROM ev WHERE dt < date_format(current_timestamp(), 'yyyyMMddHH')
[feb] SELECT * FROM ev WHERE dt >= concat('201802', '0100')
[jan] SELECT * FROM ev WHERE NOT dt >= concat('201802', '0100')
[jan] SELECT * FROM ev WHERE dt = concat('201801', '1220') OR dt = '2018030100'
[feb] SELECT * FROM ev WHERE dt >= '201802' || '0100'
[feb] SELECT * FROM ev WHERE from_unixtime(unix_timestamp(dt, 'yyyyMMddHH'), 'yyyy-MM-dd') >= '2018-02-01'
[spark] [jan] SELECT * FROM ev WHERE to_date(dt, 'yyyyMMddHH') = DATE '2018-01-12'
[spark] [feb] SELECT * FROM ev WHERE to_timestamp(dt, 'yyyyMMddHH') >= TIMESTAMP '2018-02-01 00:00:00'
[spark] [feb] SELECT * FROM ev WHERE month(to_date(substr(dt, 1, 8), 'yyyyMMdd')) = 2
[spark] SELECT * FROM ev WHERE hour(to_timestamp(dt, 'yyyyMMddHH')) = 20
[spark] [jan] SELECT CAST(note AS INT) FROM ev WHERE CAST(note AS INT) > 0 AND dt = '2018011220'
[spark] [jan] SELECT id FROM ev WHERE CAST(note AS INT) > 0 AND dt RLIKE '^2018011220$' AND dt < '201802'
[jan] SELECT * FROM (SELECT * FROM ev) x WHERE dt < '2018020100'
[jan] SELECT * FROM (SELECT id, dt AS h FROM ev) x WHERE x.h < '2018020100'
[feb] SELECT * FROM (SELECT h AS k, id FROM (SELECT id, dt h FROM ev) a) b WHERE k LIKE '201802%'
[feb] SELECT * FROM (SELECT id, substr(dt, 1, 8) AS d FROM ev) x WHERE d = '20180220'
[jan] SELECT * FROM (SELECT CAST(dt AS BIGINT) AS `C1`, id FROM ev AS `ITBL`) AS `ITBL` WHERE `C1` < 2018020100
SELECT * FROM (SELECT name AS dt, dt AS name FROM ev) x WHERE dt = 'n1'
[jan] SELECT * FROM (SELECT name AS dt, dt AS name FROM ev) x WHERE name = '2018011220'
[feb] SELECT * FROM (SELECT dt, sum(amt) AS s FROM ev GROUP BY dt) x WHERE dt >= '2018020100' AND s > 0
[jan] SELECT * FROM (SELECT DISTINCT dt FROM ev) x WHERE dt < '2018020100'
SELECT * FROM (SELECT max(dt) AS dt FROM ev) x WHERE dt < '2018020100'
SELECT * FROM (SELECT id, dt FROM ev ORDER BY id LIMIT 12) x WHERE dt >= '2018020100'
SELECT * FROM (SELECT id, dt, row_number() OVER (ORDER BY id) AS n FROM ev) x WHERE dt >= '2018020100'
SELECT * FROM (SELECT id, dt, lag(id) OVER w AS before FROM ev WINDOW w AS (ORDER BY id)) x WHERE dt >= '2018020100'
[feb] SELECT id, sum(amt) OVER (PARTITION BY dt ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM ev WHERE dt >= '2018020100'
SELECT * FROM (SELECT dt, count(*) AS n FROM ev GROUP BY dt WITH ROLLUP) x WHERE dt IS NULL
[spark] SELECT * FROM (SELECT dt, name, count(*) AS n FROM ev GROUP BY GROUPING SETS ((dt), (name))) x WHERE dt IS NULL OR dt > '201803'
[spark] SELECT * FROM (SELECT dt, count(*) AS n FROM ev GROUP BY CUBE (dt)) x WHERE dt IS NULL
[jan] SELECT dt, count(*) FROM ev GROUP BY dt HAVING dt < '2018020100'
SELECT name, max(dt) AS m FROM ev GROUP BY name HAVING max(dt) > '2018020100'
[spark] [jan] SELECT * FROM (SELECT dt, id FROM ev) x (a, b) WHERE a = '2018011220'
[spark] [jan] SELECT * FROM ev AS x (a, b, c, d, e, f) WHERE f = '2018011220'
[jan] WITH c AS (SELECT * FROM ev) SELECT * FROM c WHERE dt < '2018020100'
[feb] WITH a AS (SELECT id, dt FROM ev), b AS (SELECT * FROM a) SELECT * FROM b WHERE dt LIKE '201802%'
WITH c AS (SELECT id, dt FROM ev) SELECT * FROM c WHERE dt < '2018010200' UNION ALL SELECT * FROM c WHERE dt = '2018022015'
WITH c AS (SELECT id, dt FROM ev) SELECT (SELECT count(*) FROM c) AS n, id FROM c WHERE dt = '2018022015'
[jan] WITH c (h, i) AS (SELECT dt, id FROM ev) SELECT * FROM c WHERE h = '2018011220'
[none] WITH ev AS (SELECT 1 AS id, 'x' AS dt) SELECT * FROM ev
[spark] [jan] WITH ev AS (SELECT id, dt FROM ev WHERE dt < '2018020100') SELECT * FROM ev
WITH ev AS (SELECT 1 AS id) SELECT count(*) FROM {db}.ev a JOIN ev b ON a.id = b.id
[spark] SELECT count(*) FROM (WITH ev AS (SELECT 1 AS id) SELECT * FROM ev) a, ev
[spark4] [spark] WITH RECURSIVE r (id, n) AS (SELECT id, 0 FROM ev WHERE id = 1 UNION ALL SELECT e.id, n + 1 FROM r JOIN ev e ON e.id = r.id + 9) SELECT * FROM r
[jan] SELECT * FROM (SELECT id, dt FROM ev UNION ALL SELECT id, dt FROM ev) u WHERE dt < '2018020100'
[feb] SELECT * FROM (SELECT dt FROM ev UNION SELECT dt FROM hours) u WHERE dt >= '2018020100'
SELECT * FROM (SELECT dt, name FROM ev UNION ALL SELECT name, dt FROM ev) u WHERE u.dt = 'n1'
SELECT dt FROM ev INTERSECT SELECT dt FROM hours
SELECT dt FROM hours EXCEPT SELECT dt FROM ev
(SELECT id FROM ev WHERE dt = '2018010100') UNION ALL (SELECT id FROM ev WHERE dt = '2018020100')
SELECT e.id, h.label FROM ev e JOIN hours h ON e.dt = h.dt
[jan] SELECT e.id, h.label FROM ev e JOIN hours h ON e.dt = h.dt WHERE h.dt < '2018020100'
[feb] SELECT e.id FROM ev e JOIN hours h ON h.dt = e.dt AND h.dt BETWEEN '2018020100' AND '2018022823'
[jan] SELECT e.id FROM ev e, hours h WHERE e.dt = h.dt AND h.dt = '2018011220'
[jan] SELECT e.id FROM ev e, hours g, hours h WHERE g.dt = h.dt AND e.dt = g.dt AND h.dt = '2018011220'
[feb] SELECT e.id FROM ev e JOIN (SELECT * FROM hours WHERE dt LIKE '201802%') h ON e.dt = h.dt
[jan] SELECT e.id FROM ev e JOIN hours h ON substr(e.dt, 1, 8) = h.day WHERE h.day = '20180112'
[jan] SELECT e.id FROM ev e JOIN hours h ON e.dt = h.number WHERE h.number < 2018020100
[spark] SELECT e.id FROM ev e JOIN hours h ON e.dt = h.number WHERE h.number > '3'
[jan] SELECT a.id, b.id FROM ev a JOIN ev b ON a.dt = b.dt WHERE a.dt <= '201802'
SELECT a.id, b.id FROM ev a JOIN ev b ON a.id = b.id + 15 WHERE b.dt = '2018011220'
[spark] [jan] SELECT id, label, dt FROM ev JOIN hours USING (dt) WHERE dt < '2018020100'
[feb] SELECT id, label FROM hours h JOIN ev USING (dt) WHERE h.dt >= '2018020100'
[spark] [jan] SELECT * FROM hours NATURAL JOIN ev WHERE dt = '2018011220'
[spark] SELECT * FROM ev FULL JOIN hours USING (dt) WHERE dt IS NULL OR id IS NULL
[jan] SELECT e.id, h.label FROM ev e LEFT JOIN hours h ON e.dt = h.dt WHERE e.dt < '2018020100'
SELECT e.id, h.label FROM ev e LEFT JOIN hours h ON e.dt = h.dt AND e.dt < '2018020100'
SELECT e.id, h.label FROM ev e LEFT JOIN hours h ON e.dt = h.dt AND h.dt = '2018011220'
SELECT e.id FROM ev e LEFT JOIN hours h ON e.dt = h.dt WHERE h.dt IS NULL
SELECT h.label FROM hours h LEFT JOIN ev e ON e.dt = h.dt WHERE e.dt IS NULL
SELECT h.label, e.id FROM hours h LEFT JOIN ev e ON e.dt = h.dt WHERE e.dt IS NULL OR e.dt > '2018030100'
SELECT h.label, e.id FROM hours h LEFT JOIN ev e ON e.dt = h.dt WHERE coalesce(e.dt, 'x') = 'x'
[jan] SELECT h.label, e.id FROM hours h LEFT JOIN ev e ON e.dt = h.dt AND e.dt < '2018020100'
[feb] SELECT h.label, e.id FROM hours h LEFT JOIN ev e ON e.dt = h.dt WHERE h.dt >= '2018020100'
SELECT h.label, e.id FROM ev e RIGHT JOIN hours h ON e.dt = h.dt WHERE e.dt IS NULL
SELECT h.label, e.id FROM ev e FULL JOIN hours h ON e.dt = h.dt AND e.dt < '2018020100'
SELECT * FROM (SELECT h.label, e.dt FROM hours h LEFT JOIN ev e ON e.dt = h.dt) x WHERE dt IS NULL
[jan] SELECT id FROM ev e LEFT SEMI JOIN hours h ON e.dt = h.dt AND h.dt = '2018011220'
[spark] SELECT id FROM ev e LEFT ANTI JOIN hours h ON e.dt = h.dt AND h.dt = '2018011220'
[spark] SELECT label FROM hours h ANTI JOIN ev e ON e.dt = h.dt
SELECT count(*) FROM ev a CROSS JOIN hours b WHERE b.dt = '2018011220'
SELECT id FROM ev WHERE dt IN (SELECT dt FROM hours)
[feb] SELECT id FROM ev WHERE dt IN (SELECT dt FROM hours WHERE dt >= '2018020100')
SELECT count(*) FROM ev WHERE dt NOT IN (SELECT dt FROM hours WHERE dt >= '2018020100')
SELECT id FROM ev WHERE dt = (SELECT max(dt) FROM ev WHERE dt < '201803')
SELECT label FROM hours h WHERE EXISTS (SELECT 1 FROM ev WHERE ev.dt = h.dt)
SELECT label FROM hours h WHERE NOT EXISTS (SELECT 1 FROM ev e WHERE e.dt = h.dt AND e.id > 3)
[spark] SELECT id FROM ev e WHERE EXISTS (SELECT 1 FROM hours WHERE dt = '2018011220')
SELECT label, (SELECT count(*) FROM ev WHERE ev.dt = h.dt) AS n FROM hours h
[spark] SELECT label, n FROM hours h, LATERAL (SELECT count(*) AS n FROM ev WHERE ev.dt = h.dt)
[spark] SELECT coalesce(NULL, (SELECT max(dt) FROM ev WHERE dt < '201802')), array((SELECT count(*) FROM ev))[0]
[spark] SELECT trim(LEADING '2' FROM (SELECT min(dt) FROM ev)), position('8' IN (SELECT min(dt) FROM ev))
[jan] SELECT id, tag FROM ev LATERAL VIEW explode(tags) t AS tag WHERE dt < '2018020100'
[feb] SELECT id, p, tag FROM ev e LATERAL VIEW OUTER posexplode(e.tags) t AS p, tag WHERE e.dt = '2018022015'
[spark] SELECT * FROM (SELECT name, dt, amt FROM ev) PIVOT (sum(amt) FOR dt IN ('2018010100' AS a, '2018022015' AS b))
[spark] SELECT count(*), count(a) FROM ev PIVOT (max(id) FOR dt IN ('2018011220' AS a))
[spark] SELECT * FROM (SELECT id, name, dt FROM ev) UNPIVOT (v FOR k IN (name, dt)) WHERE v LIKE '201801%'
SELECT /*+ MAPJOIN(ev) */ ev.id FROM ev JOIN hours ON ev.dt = hours.dt
[jan] FROM ev SELECT id, dt WHERE dt < '2018020100'
[spark] TABLE ev
[spark] TABLE ev UNION ALL TABLE {db}.ev
[spark4] [spark] [jan] FROM ev |> WHERE dt < '2018020100' |> AGGREGATE count(*) AS n GROUP BY dt
[spark4] [spark] FROM hours |> JOIN ev USING (dt) |> SELECT id, label
[spark4] [spark] SELECT * EXCEPT (tags, note) FROM ev
[spark] SELECT count(*) FILTER (WHERE dt < '201802'), percentile_cont(0.5) WITHIN GROUP (ORDER BY id) FROM ev
[spark] SELECT transform(tags, x -> concat(x, dt)), named_struct('a', dt).a FROM ev
[spark] SELECT dt, count(*) FROM ev GROUP BY ALL ORDER BY ALL
[spark] SELECT count(*) FROM ev TABLESAMPLE (100 PERCENT)
[spark] SELECT count(x.id) FROM ev TABLESAMPLE (100 PERCENT) x
SELECT * FROM {db}.ev
[spark] SELECT * FROM spark_catalog.{db}.ev
[spark] [jan] SELECT {db}.ev.id, {db}.ev.* FROM {db}.ev WHERE {db}.ev.dt = '2018011220'
[spark] SELECT sum(spark_catalog.{db}.ev.id) OVER (PARTITION BY {db}.ev.dt) FROM ev
[spark] SELECT {db}.ev.id FROM {db}.ev JOIN hours ev ON {db}.ev.dt = label OR label = 'noon'
[jan] SeLeCt ID, Dt FrOm EV wHeRe Ev.DT = '2018011220'
[jan] SELECT `id`, `ev`.`dt` FROM `{db}`.`ev` WHERE `dt` = '2018011220'
[jan] SELECT id FROM`ev`WHERE`dt`='2018011220'
[jan] SELECT '数据 ✓ FROM ev' AS x, id /* é ev */ FROM ev WHERE name <> 'Ünï' AND dt = '2018011220'
[spark] [jan] SELECT `名`.id AS `编号` FROM ev AS `名` WHERE `名`.dt = '2018011220'
[spark] SELECT count(*) FROM /* a /* nested */ ev */ ev
[spark] SELECT r'\', count(*), 'it''s' FROM ev WHERE dt > '201801' GROUP BY 1
[none] SELECT 'ev' AS ev, ev.label FROM hours ev
SELECT id AS data, name AS policy, dt AS `merge`, amt AS run FROM ev AS archive
[spark] [jan] SELECT * FROM IDENTIFIER('e' || 'v') WHERE dt = '2018011220'
SELECT * FROM ev WHERE 0 = 1
SELECT * FROM ev LIMIT 0
[spark] SELECT id FROM ev WHERE dt >= '2018020100' DISTRIBUTE BY dt SORT BY id
[spark] [feb] SELECT sum(`custom_sql_query`.`amt`) AS `s` FROM (SELECT * FROM ev) `custom_sql_query` WHERE (`custom_sql_query`.`dt` >= '2018020100') GROUP BY 1.1000000000000001 HAVING (COUNT(1) > 0)
[spark] SELECT e.id FROM ev e JOIN hours h ON e.dt = h.dt WHERE h.label = 'noon' AND exists(e.tags, x -> x = 'a')
[spark] SELECT id FROM ev WHERE dt IN (SELECT dt FROM hours WHERE label = 'noon') AND exists(tags, x -> x = 'a')
[spark] [feb] SELECT * FROM ev WHERE CAST(dt AS INT) >= 2018020105 + -5
[spark] SELECT * FROM ev WHERE -CAST(substr(dt, 1, 6) AS INT) - 1 = -201803
[spark] SELECT * FROM ev WHERE CAST(substr(dt, 1, 6) AS INT) = -1 - -201802
