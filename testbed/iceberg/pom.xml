<?xml version="1.0" encoding="UTF-8"?>
<!-- Apache Iceberg for Spark: the oracle for hidden partitioning. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>seam.testbed</groupId>
  <artifactId>iceberg</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency><groupId>org.apache.iceberg</groupId><artifactId>iceberg-spark-runtime-4.1_2.13</artifactId><version>1.11.0</version></dependency>
  </dependencies>
</project>
