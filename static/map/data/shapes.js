// Polygons in typed arrays, as urbanportal/map/shapes.py packs them. x and y are Web Mercator from `origin`.

export class Shapes {
  #properties;
  #names;
  #byId;

  constructor(buffer) {
    let offset = 0;
    const take = (Type, length) => {
      const array = new Type(buffer, offset, length);
      offset += array.byteLength;
      return array;
    };
    const [count, rings, points, x, y] = take(Float64Array, 5);
    this.count = count;
    this.origin = L.point(x, y);
    this.ids = take(Float64Array, count);
    this.firstRing = take(Uint32Array, count + 1);
    this.firstPoint = take(Uint32Array, rings + 1);
    this.points = take(Float32Array, 2 * points);
    this.#properties = new Uint8Array(buffer, offset);
    this.#measure();
  }

  /** `boxes` holds each shape's left, top, right and bottom, and `extent` those of them all. */
  #measure() {
    const { count, points, firstRing, firstPoint } = this;
    const boxes = (this.boxes = new Float32Array(4 * count));
    const extent = (this.extent = [Infinity, Infinity, -Infinity, -Infinity]);
    for (let index = 0; index < count; index++) {
      let left = Infinity, top = Infinity, right = -Infinity, bottom = -Infinity;
      for (let at = 2 * firstPoint[firstRing[index]], end = 2 * firstPoint[firstRing[index + 1]]; at < end; at += 2) {
        left = Math.min(left, points[at]);
        right = Math.max(right, points[at]);
        top = Math.min(top, points[at + 1]);
        bottom = Math.max(bottom, points[at + 1]);
      }
      extent[0] = Math.min(extent[0], (boxes[4 * index] = left));
      extent[1] = Math.min(extent[1], (boxes[4 * index + 1] = top));
      extent[2] = Math.max(extent[2], (boxes[4 * index + 2] = right));
      extent[3] = Math.max(extent[3], (boxes[4 * index + 3] = bottom));
    }
  }

  /** Region ids or district names, read on first use so that the first drawing need not wait. */
  get names() {
    return (this.#names ??= JSON.parse(new TextDecoder().decode(this.#properties)).names);
  }

  /** The position of a primary key, or -1. */
  indexOf(id) {
    this.#byId ??= new Map(Array.from(this.ids, (key, index) => [key, index]));
    return this.#byId.get(Number(id)) ?? -1;
  }

  #latLng(x, y) {
    return L.CRS.EPSG3857.pointToLatLng(this.origin.add([x, y]).multiplyBy(256), 0);
  }

  /** Of one shape, or of them all. */
  bounds(index) {
    const [left, top, right, bottom] = index === undefined ? this.extent : this.boxes.subarray(4 * index, 4 * index + 4);
    return L.latLngBounds(this.#latLng(left, top), this.#latLng(right, bottom));
  }

  rings(index) {
    const rings = [];
    for (let ring = this.firstRing[index]; ring < this.firstRing[index + 1]; ring++) {
      const corners = [];
      for (let at = this.firstPoint[ring]; at < this.firstPoint[ring + 1]; at++) {
        corners.push(this.#latLng(this.points[2 * at], this.points[2 * at + 1]));
      }
      rings.push(corners);
    }
    return rings;
  }

  /** The position of the shape at a place, or -1. */
  find(latLng) {
    const { x, y } = L.CRS.EPSG3857.latLngToPoint(latLng, 0).divideBy(256).subtract(this.origin);
    const { boxes } = this;
    for (let index = this.count - 1, at = 4 * index; index >= 0; index--, at -= 4) {
      const inBox = x >= boxes[at] && y >= boxes[at + 1] && x <= boxes[at + 2] && y <= boxes[at + 3];
      if (inBox && this.#contains(index, x, y)) return index;
    }
    return -1;
  }

  #contains(index, x, y) {
    const { points, firstPoint } = this;
    let inside = false;
    for (let ring = this.firstRing[index]; ring < this.firstRing[index + 1]; ring++) {
      const end = 2 * firstPoint[ring + 1];
      for (let at = 2 * firstPoint[ring], before = end - 2; at < end; before = at, at += 2) {
        if (points[at + 1] > y === points[before + 1] > y) continue;
        const along = (y - points[at + 1]) / (points[before + 1] - points[at + 1]);
        if (x < points[at] + along * (points[before] - points[at])) inside = !inside;
      }
    }
    return inside;
  }
}
