//! Each kernel, on each instruction set of this processor, against the portable path and against its definition.

use super::*;

/// Reproducible values in ±1.
fn noise(seed: u32, len: usize) -> Vec<f32> {
    let states = std::iter::successors(Some(seed), |state| Some(state.wrapping_mul(747_796_405).wrapping_add(2891)));
    states.skip(2).take(len).map(|state| (state >> 8) as f32 / (1 << 23) as f32 - 1.0).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[track_caller]
fn assert_close(isa: Isa, actual: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(actual.len(), expected.len());
    for (at, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((actual - expected).abs() <= tolerance, "{isa:?} gives {actual} for {expected} at {at}");
    }
}

fn multiply(isa: Isa, shape: MatrixShape, weights: &[f32], rows: &[f32], bias: Option<&[f32]>) -> Vec<f32> {
    let mut packed = vec![0_u32; shape.packed_len() / 4];
    shape.pack(isa, weights, bytemuck::cast_slice_mut(&mut packed));
    let mut output = vec![f32::NAN; rows.len() / shape.inputs * shape.outputs];
    let rows = QuantizedRows::new(isa, rows, shape.inputs);
    Matrix::new(shape, bytemuck::cast_slice(&packed)).multiply(&rows, bias, &mut output, shape.outputs);
    output
}

#[test]
fn integer_dot_products_are_exact() {
    for len in [0, 1, 63, 64, 100, 384] {
        let bytes = |seed| noise(seed, len).iter().map(|x| (x * 140.0) as i8).collect::<Vec<_>>();
        for (a, b) in [(bytes(1), bytes(2)), (vec![-128; len], vec![-128; len])] {
            let expected: i32 = a.iter().zip(&b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum();
            assert!(Isa::available().all(|isa| isa.dot(&a, &b) == expected));
            assert_eq!(Dot::with(|dot| dot.of(&a, &b)), expected);
        }
    }
}

#[test]
fn products_match_floats_for_every_tile_height_and_ragged_shapes() {
    for (outputs, inputs) in [(1, 5), (64, 128), (70, 200), (192, 384)] {
        let (weights, bias) = (noise(1, outputs * inputs), noise(2, outputs));
        for count in 1..=13 {
            let rows = noise(3, count * inputs);
            let exact = |row| weights.chunks(inputs).zip(&bias).map(move |(weights, bias)| dot(row, weights) + bias);
            let expected: Vec<_> = rows.chunks(inputs).flat_map(exact).collect();
            let product = |isa| multiply(isa, MatrixShape { outputs, inputs }, &weights, &rows, Some(&bias));
            let portable = product(Isa::PORTABLE);
            assert_close(Isa::PORTABLE, &portable, &expected, 0.02 * (inputs as f32).sqrt());
            Isa::available().for_each(|isa| assert_close(isa, &product(isa), &portable, 1e-5));
        }
    }
}

#[test]
fn the_largest_bytes_do_not_saturate_and_zeros_stay_zeros() {
    // One channel alone rotates to ±127 in every place.
    let spike = |height| std::iter::once(height).chain([0.0; 127]);
    let weights: Vec<_> = [2.0, -2.0, 0.0].into_iter().flat_map(spike).collect();
    for isa in Isa::available() {
        let products = multiply(isa, MatrixShape { outputs: 3, inputs: 128 }, &weights, &weights, None);
        assert_close(isa, &products, &[4.0, -4.0, 0.0, -4.0, 4.0, 0.0, 0.0, 0.0, 0.0], 1e-5);
    }
}

#[test]
fn a_tile_is_exact_for_every_pair_of_inputs_against_the_largest_weights() {
    let extremes: [[i8; 2]; 4] = [[127, 127], [-127, -127], [127, -127], [-127, 127]];
    let strip: shapes::Quads = std::array::from_fn(|at| bytemuck::cast([extremes[at % 4], extremes[at / 4]]));
    for isa in Isa::available() {
        for first in -127..=127_i8 {
            for second in -127..=127_i8 {
                let quad = [first, second, second / 2, -first];
                let mut row = [quad.map(|it| it.cast_unsigned().wrapping_add(isa.input_offset())); 8];
                let remainder = isa.take_remainder(row.as_flattened_mut());
                let [products] = isa.tile::<1>(&row, &[remainder], &[strip; 32]);
                let product = |(input, weight)| (i32::from(input) + i32::from(isa.input_offset())) * i32::from(weight);
                let expected = strip.map(|weights| 8 * quad.into_iter().zip(weights).map(product).sum::<i32>());
                assert_eq!(products[..16], expected, "{isa:?} on {quad:?}");
            }
        }
    }
}

#[test]
fn an_outlier_does_not_drown_the_other_channels() {
    let mut row = noise(1, 128);
    let weights = row.iter().enumerate().map(|(at, &x)| if at == 7 { 0.0 } else { x }).collect::<Vec<_>>();
    row[7] = 300.0; // Unrotated, every other channel would round to zero.
    let product = multiply(Isa::best(), MatrixShape { outputs: 1, inputs: 128 }, &weights, &row, None);
    assert_close(Isa::best(), &product, &[dot(&row, &weights)], 0.1 * dot(&row, &weights));
}

#[test]
fn activations_match_their_definitions() {
    let inputs = [-1e6, -10.0, -3.0, -1.0, 0.0, 0.5, 2.0, 10.0, 1e6];
    let erf = [0.0, 0.0, -0.004_049_7, -0.158_655_3, 0.0, 0.345_731_2, 1.954_499_7, 10.0, 1e6];
    let tanh = inputs.map(|x: f32| 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x.powi(3))).tanh()));
    for isa in Isa::available() {
        for (gelu, expected) in [(Gelu::Erf, erf), (Gelu::Tanh, tanh)] {
            let mut values = inputs.repeat(9);
            gelu.apply(isa, &mut values);
            assert_close(isa, &values, &expected.repeat(9), 4e-5);
        }
    }
}

#[test]
fn norms_match_their_definitions() {
    let (row, weight, bias) = ([1.0, 7.0].repeat(25), noise(1, 50), noise(2, 50));
    let standardised: Vec<_> = (0..50).map(|at| (row[at] - 4.0) / 3.0 * weight[at] + bias[at]).collect();
    let scaled: Vec<_> = (0..50).map(|at| row[at] / 5.0 * weight[at]).collect();
    for isa in Isa::available() {
        let mut output = [0.0; 100];
        layer_norm(isa, &row.repeat(2), &weight, &bias, 1e-12, &mut output);
        assert_close(isa, &output, &standardised.repeat(2), 1e-5);
        rms_norm(isa, &row.repeat(2), &weight, 1e-12, &mut output);
        assert_close(isa, &output, &scaled.repeat(2), 1e-5);
    }
}

#[test]
fn attention_matches_its_definition() {
    let (heads, size, width) = (Heads::new(2, 32).unwrap(), 32, 64);
    let slope = |head: usize, distance: isize| (head + 1) as f32 * (distance as f32 * 0.7).sin();
    let bias = RelativeBias::new(heads, 37, slope);
    for tokens in [1, 7, 16, 37] {
        let qkv = noise(1, tokens * 3 * width);
        let rows: Vec<_> = qkv.chunks(3 * width).collect();
        let expected = |scale: f32, biased: f32| {
            let mut output = Vec::new();
            for (query, head) in (0..tokens).flat_map(|query| [(query, 0), (query, 1)]) {
                let weight = |key: usize| {
                    let score = dot(&rows[query][head * size..][..size], &rows[key][width + head * size..]);
                    (score * scale + biased * slope(head, query as isize - key as isize)).exp()
                };
                let total: f32 = (0..tokens).map(weight).sum();
                let mix = |at: usize| (0..tokens).map(|key| weight(key) * rows[key][2 * width + at]).sum::<f32>();
                output.extend((head * size..).take(size).map(|at| mix(at) / total));
            }
            output
        };
        let (plain, biased) = (expected(0.2, 0.0), expected(1.0, 1.0));
        for isa in Isa::available() {
            let mut output = vec![0.0; tokens * width];
            self_attention(isa, heads, 0.2, None, &qkv, &mut output);
            assert_close(isa, &output, &plain, 1e-4);
            self_attention(isa, heads, 1.0, Some(&bias), &qkv, &mut output);
            assert_close(isa, &output, &biased, 1e-4);

            let memory: Vec<_> = rows.iter().map(|row| &row[width..]).collect();
            let mut last = vec![0.0; width];
            attend_one(isa, heads, Some(&bias), &rows[tokens - 1][..width], &memory, &mut last);
            assert_close(isa, &last, &biased[(tokens - 1) * width..], 1e-4);
        }
    }
}
