package config

// checkDeliveries checks the keys that say what an input means for the rows that its table has.
func (c checker) checkDeliveries() {
	t := c.To
	readsFiles := c.Kind == KindWrite || c.Kind == KindLookup
	appends := t.Table != "" && (t.Mode == "" || t.Mode == ModeInsert || t.Mode == ModeStream)
	appends = appends && t.Strategy == "" && !t.overwrites()
	c.only(readsFiles && appends, "to a write that appends files to a table", "to.resent")
}
