package rows

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// An export names the exact scores of a board with FIELDS apart from doubles, because an import would
// take 12,345 for one number.
const fieldsName, dataName = "fields", "data"

const maxDataBytes = 4 << 10

var errNeedsFields = errors.New("its scores have FIELDS and the board's have none; first create the board with the same rules")

// readFields checks that a score has n fields, and returns it as the server takes it.
func readFields(text string, n int) (string, error) {
	fields := strings.Split(text, ",")
	for i, field := range fields {
		value, err := strconv.ParseInt(strings.TrimSpace(field), 10, 64)
		if err != nil || len(fields) != n {
			return "", fmt.Errorf("the score %.90q does not fit FIELDS %d, which takes that many signed 64-bit integers with commas between them", text, n)
		}
		fields[i] = strconv.FormatInt(value, 10)
	}
	return strings.Join(fields, ","), nil
}

func checkData(data string) error {
	if len(data) > maxDataBytes {
		return fmt.Errorf("the data is longer than %d bytes", maxDataBytes)
	}
	return nil
}
