<?xml version="1.0" encoding="UTF-8"?>
<orders xmlns="urn:example:orders">
  <order id="3">
    <line sku="washer"><qty>5</qty></line>
  </order>
  <order id="4">
    <line sku="bolt"><qty>1</qty></line>
    <line sku="hinge"><qty>2</qty></line>
  </order>
</orders>
