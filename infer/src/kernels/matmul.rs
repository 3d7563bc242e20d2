//! Matrix multiplication in eight-bit integers.

use bytemuck::{cast_slice, cast_slice_mut};

use super::quantize::BLOCK;
use super::shapes::{PANEL, QUAD, Quads, Remainder, STRIP};
use super::{Isa, QuantizedRows};

/// Rows multiplied at once: six rows by four strips of sums fill 24 of the 32 vector registers.
pub(crate) const TILE_ROWS: usize = 6;

/// The size of a weight matrix, which fixes its packed form: the quantised weights in strips, then an `f32` scale for
/// each output, then the `i32` sum of each output's weights. The form is the same on every instruction set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct MatrixShape {
    pub outputs: usize,
    pub inputs: usize,
}

impl MatrixShape {
    fn depth(self) -> usize {
        self.inputs.next_multiple_of(BLOCK)
    }

    fn columns(self) -> usize {
        self.outputs.next_multiple_of(PANEL)
    }

    /// The bytes of the packed form: a multiple of a cache line.
    pub(crate) fn packed_len(self) -> usize {
        self.columns() * (self.depth() + size_of::<f32>() + size_of::<i32>())
    }

    /// Packs `weights`, a row for each output, into `packed`, which is zeroed and aligned for `f32`.
    pub(crate) fn pack(self, isa: Isa, weights: &[f32], packed: &mut [u8]) {
        let rows = QuantizedRows::with_offset(isa, weights, self.inputs, 0);
        let (strips, rest) = packed.split_at_mut(self.columns() * self.depth());
        let (scales, sums) = rest.split_at_mut(rest.len() / 2);
        let (strips, sums): (&mut [Quads], &mut [i32]) = (cast_slice_mut(strips), cast_slice_mut(sums));
        cast_slice_mut(scales)[..self.outputs].copy_from_slice(&rows.scales);
        for (output, row) in cast_slice::<u8, i8>(&rows.values).chunks_exact(self.depth()).enumerate() {
            sums[output] = row.iter().copied().map(i32::from).sum();
            let strip = &mut strips[output / STRIP * (self.depth() / QUAD)..];
            for (quads, quad) in strip.iter_mut().zip(row.as_chunks().0) {
                quads[output % STRIP] = *quad;
            }
        }
    }
}

/// A view of a packed weight matrix.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a> {
    shape: MatrixShape,
    strips: &'a [Quads],
    scales: &'a [[f32; PANEL]],
    sums: &'a [[i32; PANEL]],
}

impl<'a> Matrix<'a> {
    /// Views what [`MatrixShape::pack`] wrote.
    pub(crate) fn new(shape: MatrixShape, packed: &'a [u8]) -> Self {
        let (strips, rest) = packed.split_at(shape.columns() * shape.depth());
        let (scales, sums) = rest.split_at(rest.len() / 2);
        Self { shape, strips: cast_slice(strips), scales: cast_slice(scales), sums: cast_slice(sums) }
    }

    /// Writes the products of each row, plus `bias` if there is one, to `output` at intervals of `stride`.
    pub(crate) fn multiply(self, rows: &QuantizedRows, bias: Option<&[f32]>, output: &mut [f32], stride: usize) {
        let depth = self.shape.depth() / QUAD;
        let inputs = rows.values.as_chunks::<QUAD>().0;
        assert_eq!(inputs.len(), rows.scales.len() * depth);
        rows.isa.run(
            #[inline(always)]
            |isa| {
                for (index, strips) in self.strips.chunks_exact(depth * (PANEL / STRIP)).enumerate() {
                    let first = index * PANEL;
                    let width = PANEL.min(self.shape.outputs - first);
                    let mut panel = Panel {
                        strips,
                        width,
                        scales: &self.scales[index],
                        excess: self.sums[index].map(|sum| sum * i32::from(isa.input_offset())),
                        bias: [0.0; PANEL],
                    };
                    if let Some(bias) = bias {
                        panel.bias[..width].copy_from_slice(&bias[first..][..width]);
                    }
                    let inputs = inputs.chunks(TILE_ROWS * depth).zip(rows.remainders.chunks(TILE_ROWS));
                    let tiles = inputs.zip(rows.scales.chunks(TILE_ROWS));
                    for ((inputs, scales), output) in tiles.zip(output[first..].chunks_mut(TILE_ROWS * stride)) {
                        match scales.len() {
                            1 => panel.multiply::<1>(isa, inputs, scales, output, stride),
                            2 => panel.multiply::<2>(isa, inputs, scales, output, stride),
                            3 => panel.multiply::<3>(isa, inputs, scales, output, stride),
                            4 => panel.multiply::<4>(isa, inputs, scales, output, stride),
                            5 => panel.multiply::<5>(isa, inputs, scales, output, stride),
                            _ => panel.multiply::<TILE_ROWS>(isa, inputs, scales, output, stride),
                        }
                    }
                }
            },
        );
    }
}

/// The weights of up to [`PANEL`] outputs, which stay in cache while every row passes by.
struct Panel<'a> {
    strips: &'a [Quads],
    width: usize,
    scales: &'a [f32; PANEL],
    /// What the inputs' offset adds to each product.
    excess: [i32; PANEL],
    bias: [f32; PANEL],
}

impl Panel<'_> {
    #[inline(always)]
    fn multiply<const ROWS: usize>(
        &self,
        isa: Isa,
        (inputs, remainders): (&[[u8; QUAD]], &[Remainder]),
        scales: &[f32],
        output: &mut [f32],
        stride: usize,
    ) {
        let tile = isa.tile::<ROWS>(inputs, remainders, self.strips);
        for ((products, scale), output) in tile.iter().zip(scales).zip(output.chunks_mut(stride)) {
            let mut values = [0.0; PANEL];
            for at in 0..PANEL {
                let product = (products[at] - self.excess[at]) as f32;
                values[at] = isa.mul_add(product, scale * self.scales[at], self.bias[at]);
            }
            // A copy of constant length needs no call.
            if self.width == PANEL {
                output[..PANEL].copy_from_slice(&values);
            } else {
                output[..self.width].copy_from_slice(&values[..self.width]);
            }
        }
    }
}
