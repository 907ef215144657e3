<?xml version="1.0" encoding="UTF-8"?>
<!-- Apache Hudi for Spark 3.5, whose tables seam must leave alone. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>seam.testbed</groupId>
  <artifactId>hudi</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency><groupId>org.apache.hudi</groupId><artifactId>hudi-spark3.5-bundle_2.12</artifactId><version>1.0.2</version></dependency>
  </dependencies>
</project>
