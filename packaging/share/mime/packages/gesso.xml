<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-gesso-graph">
    <comment>Gesso graph</comment>
    <sub-class-of type="application/json"/>
    <icon name="gesso"/>
    <glob pattern="*.gesso.json" weight="80"/>
  </mime-type>
  <mime-type type="application/x-gesso-bundle">
    <comment>Gesso bundle</comment>
    <sub-class-of type="application/zip"/>
    <icon name="gesso"/>
    <glob pattern="*.gesso.zip" weight="80"/>
  </mime-type>
</mime-info>
