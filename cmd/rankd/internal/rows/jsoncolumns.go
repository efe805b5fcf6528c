package rows

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// cellOf returns a value as a table would show it.
func cellOf(value json.RawMessage) string {
	var text string
	if !isString(value) || json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return strings.TrimSpace(text)
}

// headerOf returns the names in a first list such as ["name","score"], and nil for any other record.
func headerOf(first record, o Options) []string {
	if !first.isList || o.Header == "no" {
		return nil
	}
	var row sampleRow
	for i := range len(first.fields) {
		row.cells = append(row.cells, cellOf(first.fields[strconv.Itoa(i+1)]))
	}
	if o.Header != "yes" && !isKnownHeader(row, o) {
		return nil
	}
	return row.cells
}

// describeFields returns the key and the description of each field that any of the records has.
func describeFields(sample []record, header []string) (keys []string, columns []column) {
	isList, byKey := sample[0].isList, map[string]*column{}
	hasNumber := map[string]bool{} // Some value of the field is more than a string of digits.
	for n, from := range sample {
		if from.isList != isList {
			continue
		}
		for key, value := range from.fields {
			if byKey[key] == nil {
				byKey[key] = &column{name: key, isRare: n > 0, countsRows: isList && n == 0 && len(from.fields) > 2 && len(sample) > 1}
			}
			c, cell := byKey[key], cellOf(value)
			c.add(cell)
			c.filled, c.countsRows = true, c.countsRows && cell == strconv.Itoa(n+1)
			hasNumber[key] = hasNumber[key] || looksNumeric(cell) && (!isString(value) || strings.Trim(cell, "0123456789") != "")
		}
	}
	keys = slices.Sorted(maps.Keys(byKey))
	for i := range keys {
		if isList {
			keys[i] = strconv.Itoa(i + 1)
		}
		c := *byKey[keys[i]]
		c.isRare, c.rows = c.isRare && 2*c.rows < len(sample), len(sample)
		if isList {
			c.name = sampleRow{cells: header}.cell(i)
		}
		columns = append(columns, c)
	}
	// Of two fields, a string of digits beside a number is the member's ID.
	two := matching(columns, func(_ int, c column) bool { return !c.isRare && !c.isNamed(rankNames...) })
	if len(two) == 2 && hasNumber[keys[two[0]]] != hasNumber[keys[two[1]]] {
		for _, i := range two {
			if !hasNumber[keys[i]] {
				columns[i].numbers = 0
			}
		}
	}
	return keys, columns
}
