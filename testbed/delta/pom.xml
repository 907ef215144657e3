<?xml version="1.0" encoding="UTF-8"?>
<!-- Delta Lake for Spark 4, whose tables seam must leave alone. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>seam.testbed</groupId>
  <artifactId>delta</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency><groupId>io.delta</groupId><artifactId>delta-spark_4.1_2.13</artifactId><version>4.1.0</version></dependency>
  </dependencies>
</project>
