<?xml version="1.0" encoding="UTF-8"?>
<!-- Hive 4's JDBC driver, and what beeline needs beside the class path of ../hive. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>seam.testbed</groupId>
  <artifactId>hive-jdbc</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.hive</groupId><artifactId>hive-jdbc</artifactId><version>4.0.1</version>
      <exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
    </dependency>
    <dependency><groupId>net.sf.supercsv</groupId><artifactId>super-csv</artifactId><version>2.2.0</version></dependency>
  </dependencies>
</project>
