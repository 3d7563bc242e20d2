use annals_infer::Dot;

/// A direction in 8 bits a dimension. Cosines between these are integer arithmetic, so they are the same on every CPU.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Quantized {
    values: Vec<i8>,
    /// One over the length of `values`.
    scale: f32,
}

impl Quantized {
    /// Quantizing the result of [`unit`](Self::unit) again changes nothing.
    pub fn new(vector: &[f32]) -> Self {
        let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, x| largest.max(x.abs()));
        Self::from_values(vector.iter().map(|x| (x / largest * 127.0).round() as i8).collect())
    }

    pub fn from_values(values: Vec<i8>) -> Self {
        Self { scale: (Dot::default().of(&values, &values).max(1) as f32).sqrt().recip(), values }
    }

    pub fn values(&self) -> &[i8] {
        &self.values
    }

    pub fn scale(&self) -> f32 {
        self.scale
    }

    /// The direction as a vector of length one.
    pub fn unit(&self) -> Vec<f32> {
        self.values.iter().map(|&x| f32::from(x) * self.scale).collect()
    }

    /// The cosine to another direction of as many dimensions.
    pub fn cosine(&self, values: &[i8], scale: f32) -> f32 {
        self.cosine_by(Dot::default(), values, scale)
    }

    #[inline(always)]
    pub(super) fn cosine_by(&self, dot: Dot, values: &[i8], scale: f32) -> f32 {
        dot.of(&self.values, values) as f32 * self.scale * scale
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn vectors() -> impl Strategy<Value = Vec<f32>> {
        proptest::collection::vec(-1.0..1.0f32, 384)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn cosines_are_close_and_a_round_trip_is_exact(a in vectors(), b in vectors()) {
            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(x, y)| x * y).sum::<f32>();
            let exact = dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt();
            let (a, b) = (Quantized::new(&a), Quantized::new(&b));
            prop_assert!((a.cosine(b.values(), b.scale()) - exact).abs() < 0.002);
            prop_assert_eq!(Quantized::new(&a.unit()), a);
        }
    }
}
