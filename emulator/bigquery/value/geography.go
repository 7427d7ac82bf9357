package value

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/encoding/wkb"
	"github.com/paulmach/orb/encoding/wkt"

	"github.com/bqsluice/sluice/emulator/bigquery/failure"
)

const emptyGeography = "GEOMETRYCOLLECTION EMPTY"

// ParseGeography reads WKT, GeoJSON or hexadecimal WKB, and returns WKT as BigQuery spells it. As in a load,
// a polygon in WKT or WKB is what lies left of its rings: a clockwise one is all the rest of the earth.
func ParseGeography(text string) (string, error) {
	text = strings.TrimSpace(text)
	if bytes, err := hex.DecodeString(text); err == nil {
		return GeographyFromWKB(bytes)
	}
	if strings.HasPrefix(text, "{") {
		shape, err := readGeoJSON([]byte(text))
		if err != nil {
			return "", failure.Worded("Invalid GeoJSON %.100q: %w", text, err)
		}
		turnInwards(shape)
		return GeographyText(shape)
	}
	if strings.EqualFold(text, "fullglobe") {
		return "", failure.Unsupported("the shape fullglobe")
	}
	shape, err := Shape(text)
	if err != nil {
		return "", failure.Worded("Invalid WKT %.100q: %w", text, err)
	}
	return GeographyText(shape)
}

// SmallerPolygons gives WKT in which each polygon is the smaller of the two that its rings bound.
func SmallerPolygons(text string) (string, error) {
	shape, err := Shape(text)
	if err != nil {
		return "", err
	}
	turnInwards(shape)
	return GeographyText(shape)
}

// turnInwards makes each shell run anticlockwise, and each hole clockwise.
func turnInwards(shape orb.Geometry) {
	switch shape := shape.(type) {
	case orb.Collection:
		for _, part := range shape {
			turnInwards(part)
		}
	case orb.MultiPolygon:
		for _, part := range shape {
			turnInwards(part)
		}
	case orb.Polygon:
		for i, ring := range shape {
			if isShell := i == 0; len(ring) > 3 && isClockwise(ring) == isShell {
				slices.Reverse(ring[:len(ring)-1])
				ring[len(ring)-1] = ring[0]
			}
		}
	}
}

// isClockwise takes each edge the short way round, so that a ring may cross the 180th meridian.
func isClockwise(ring orb.Ring) bool {
	flat := ring.Clone()
	for i := 1; i < len(flat); i++ {
		flat[i][0] = flat[i-1][0] + math.Remainder(ring[i][0]-ring[i-1][0], 360)
	}
	return flat.Orientation() == orb.CW
}

// BigQuery writes several points bare, and the library wants each in parentheses.
var (
	barePoints    = regexp.MustCompile(`MULTIPOINT ?\([^()]+\)`)
	emptyShape    = regexp.MustCompile(`^((MULTI)?(POINT|LINESTRING|POLYGON)|GEOMETRYCOLLECTION) EMPTY$`)
	wrappedPoints = regexp.MustCompile(`MULTIPOINT\(\(.*?\)\)`)
)

// Shape reads WKT.
func Shape(text string) (orb.Geometry, error) {
	text = strings.ToUpper(strings.Join(strings.Fields(text), " "))
	if emptyShape.MatchString(text) {
		return orb.Collection{}, nil
	}
	text = barePoints.ReplaceAllStringFunc(
		strings.ReplaceAll(text, ", ", ","),
		strings.NewReplacer("(", "((", ",", "),(", ")", "))").Replace,
	)
	return wkt.Unmarshal(text)
}

// GeographyFromWKB reads WKB.
func GeographyFromWKB(bytes []byte) (string, error) {
	shape, err := wkb.Unmarshal(bytes)
	if err != nil {
		return "", failure.Worded("Invalid WKB: %w", err)
	}
	return GeographyText(shape)
}

// GeographyText spells a shape as ST_ASTEXT does.
func GeographyText(shape orb.Geometry) (string, error) {
	shape = Gather(Parts(shape))
	text := wkt.MarshalString(shape)
	if text == "" || strings.HasSuffix(text, "EMPTY") {
		return emptyGeography, nil
	}
	if bound := shape.Bound(); bound.Min.Lat() < -90 || bound.Max.Lat() > 90 {
		return "", failure.Worded("Latitude must be between -90 and 90 degrees: %.100s", text)
	}
	text = wrappedPoints.ReplaceAllStringFunc(text, strings.NewReplacer("((", "(", "),(", ",", "))", ")").Replace)
	return strings.ReplaceAll(text, ",", ", "), nil
}

// readGeoJSON stands in for orb's geojson package, which would link a MongoDB driver.
func readGeoJSON(text []byte) (orb.Geometry, error) {
	var object struct {
		Type        string
		Coordinates json.RawMessage
		Geometries  []json.RawMessage
	}
	if err := json.Unmarshal(text, &object); err != nil {
		return nil, err
	}
	switch object.Type {
	case "Point":
		return coordinates[orb.Point](object.Coordinates)
	case "MultiPoint":
		return coordinates[orb.MultiPoint](object.Coordinates)
	case "LineString":
		return coordinates[orb.LineString](object.Coordinates)
	case "MultiLineString":
		return coordinates[orb.MultiLineString](object.Coordinates)
	case "Polygon":
		return coordinates[orb.Polygon](object.Coordinates)
	case "MultiPolygon":
		return coordinates[orb.MultiPolygon](object.Coordinates)
	case "GeometryCollection":
		var parts orb.Collection
		for _, text := range object.Geometries {
			part, err := readGeoJSON(text)
			if err != nil {
				return nil, err
			}
			parts = append(parts, part)
		}
		return parts, nil
	}
	return nil, fmt.Errorf("%q is not a type of geometry", object.Type)
}

func coordinates[T orb.Geometry](text []byte) (orb.Geometry, error) {
	var shape T
	err := json.Unmarshal(text, &shape)
	return shape, err
}
