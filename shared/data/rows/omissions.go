package rows

// Omissions tell a value that a row leaves out from one that it gives as NULL. They are by column, or by a path
// such as after.price, and have an entry for each row. A column that every row gives has none.
type Omissions map[string][]bool

// Take gives those of the rows at these places.
func (o Omissions) Take(places []int32) Omissions {
	if len(o) == 0 {
		return nil
	}
	taken := make(Omissions, len(o))
	for path, omitted := range o {
		kept := make([]bool, len(places))
		for i, place := range places {
			kept[i] = omitted[place]
		}
		taken[path] = kept
	}
	return taken
}

// Slice gives those of some consecutive rows.
func (o Omissions) Slice(begin, end int) Omissions {
	if len(o) == 0 {
		return nil
	}
	sliced := make(Omissions, len(o))
	for path, omitted := range o {
		sliced[path] = omitted[begin:end]
	}
	return sliced
}

// Append gives those of count rows, followed by those of more rows.
func (o Omissions) Append(count int, other Omissions, more int) Omissions {
	if o == nil && len(other) > 0 {
		o = Omissions{}
	}
	for path := range other {
		if o[path] == nil {
			o[path] = make([]bool, count)
		}
	}
	for path, omitted := range o {
		o[path] = append(omitted, make([]bool, more)...)
		copy(o[path][count:], other[path])
	}
	return o
}
