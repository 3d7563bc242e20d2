//! A safetensors checkpoint, read as little as possible: lookup tables stay in the mapped file, and matrices are packed.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use candle_core::{DType, Device, Tensor};
use memmap2::Mmap;
use safetensors::SafeTensors;

use crate::error::{ModelError, Result};
use crate::hub::{ModelFiles, WEIGHTS};
use crate::kernels::{Isa, Matrix, MatrixShape, map_file};
use crate::packed;

/// Two-dimensional tensors whose names hold one of these are looked up by row. The others multiply.
const TABLE_NAMES: [&str; 3] = ["embed", "shared", "relative_attention_bias"];

#[derive(Clone)]
pub(super) struct Weights {
    model: String,
    path: PathBuf,
    file: Arc<Mmap>,
    tensors: BTreeMap<String, Stored>,
    matrices: BTreeMap<String, PackedMatrix>,
}

impl Weights {
    pub(super) fn load(files: &ModelFiles) -> Result<Self> {
        let (model, path) = (files.name, files.path(WEIGHTS)?);
        let map =
            || File::open(&path).and_then(|file| map_file(&file)).map_err(|cause| ModelError::io(model, &path, cause));
        let file = map()?;
        let tensors = index(&file).map_err(|cause| ModelError::damaged(model, &path, cause))?;

        let mut layout = Vec::new();
        let mut len = 0;
        for (name, stored) in tensors.iter().filter(|(name, _)| !TABLE_NAMES.iter().any(|table| name.contains(table))) {
            if let [outputs @ (1..), inputs @ (1..)] = stored.shape[..] {
                let shape = MatrixShape { outputs, inputs };
                layout.push((name, stored, shape, len..len + shape.packed_len()));
                len += shape.packed_len();
            }
        }
        let packed = Arc::new(packed::load_or_pack(files, &path, len, |packed| {
            for (_, stored, shape, bytes) in &layout {
                // A map of its own for each tensor, or the whole checkpoint would end up resident.
                let floats = stored.floats(&map()?).map_err(|cause| ModelError::damaged(model, &path, cause))?;
                shape.pack(Isa::best(), &floats, &mut packed[bytes.clone()]);
            }
            Ok(())
        })?);
        let matrices = layout
            .into_iter()
            .map(|(name, _, shape, bytes)| (name.clone(), PackedMatrix { shape, packed: packed.clone(), bytes }))
            .collect();
        Ok(Self { model: model.into(), path, file: Arc::new(file), tensors, matrices })
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    pub(super) fn matrix(&self, name: &str, shape: MatrixShape) -> Result<PackedMatrix> {
        let found = self.matrices.get(name).filter(|matrix| matrix.shape == shape);
        found.cloned().ok_or_else(|| self.lacks(name, &[shape.outputs, shape.inputs]))
    }

    /// The values of a small tensor, row by row.
    pub(super) fn floats(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.stored(name, shape)?
            .floats(&self.file)
            .map_err(|cause| ModelError::damaged(&self.model, &self.path, cause))
    }

    /// A whole tensor, in the shape that it was stored in.
    #[cfg(any(feature = "cuda", feature = "metal", test))]
    pub(super) fn tensor(&self, name: &str) -> candle_core::Result<Tensor> {
        let Some(stored) = self.tensors.get(name) else { candle_core::bail!("{} has no tensor {name}", self.model) };
        stored.tensor(&self.file[stored.bytes.clone()], &stored.shape)
    }

    pub(super) fn table(&self, name: &str, rows: usize, width: usize) -> Result<Table> {
        Ok(Table { file: self.file.clone(), stored: self.stored(name, &[rows, width])?.clone(), width })
    }

    fn stored(&self, name: &str, shape: &[usize]) -> Result<&Stored> {
        self.tensors.get(name).filter(|stored| stored.shape == shape).ok_or_else(|| self.lacks(name, shape))
    }

    fn lacks(&self, name: &str, shape: &[usize]) -> ModelError {
        let found = format!("no tensor {name} of shape {shape:?}");
        ModelError::unsupported(&self.model, found, "f32, f16 or bf16 weights that suit its task and its config.json")
    }
}

/// Where a floating-point tensor lies in the checkpoint.
#[derive(Clone)]
struct Stored {
    dtype: DType,
    shape: Vec<usize>,
    bytes: Range<usize>,
}

impl Stored {
    fn floats(&self, file: &[u8]) -> candle_core::Result<Vec<f32>> {
        let bytes =
            file.get(self.bytes.clone()).ok_or_else(|| candle_core::Error::msg("it changed while being read"))?;
        self.tensor(bytes, &[self.shape.iter().product()])?.to_vec1()
    }

    fn tensor(&self, bytes: &[u8], shape: &[usize]) -> candle_core::Result<Tensor> {
        Tensor::from_raw_buffer(bytes, self.dtype, shape, &Device::Cpu)?.to_dtype(DType::F32)
    }
}

fn index(file: &[u8]) -> std::result::Result<BTreeMap<String, Stored>, safetensors::SafeTensorError> {
    let (header_len, metadata) = SafeTensors::read_metadata(file)?;
    let data = size_of::<u64>() + header_len;
    let tensors = metadata.tensors().into_iter().filter_map(|(name, info)| {
        let dtype =
            DType::try_from(info.dtype).ok().filter(|dtype| matches!(dtype, DType::F32 | DType::F16 | DType::BF16))?;
        let (start, end) = info.data_offsets;
        Some((name, Stored { dtype, shape: info.shape.clone(), bytes: data + start..data + end }))
    });
    Ok(tensors.collect())
}

#[derive(Clone)]
pub(super) struct PackedMatrix {
    pub shape: MatrixShape,
    packed: Arc<Mmap>,
    bytes: Range<usize>,
}

impl PackedMatrix {
    pub(super) fn view(&self) -> Matrix<'_> {
        Matrix::new(self.shape, &self.packed[self.bytes.clone()])
    }
}

/// An embedding table, of which only the rows that are used are ever read from disk.
pub(super) struct Table {
    file: Arc<Mmap>,
    stored: Stored,
    width: usize,
}

impl Table {
    pub(super) fn lookup(&self, ids: impl IntoIterator<Item = u32>) -> candle_core::Result<Tensor> {
        let row_len = self.width * self.stored.dtype.size_in_bytes();
        let table = &self.file[self.stored.bytes.clone()];
        let row = |id| {
            let row = table.chunks_exact(row_len).nth(id as usize);
            row.ok_or_else(|| candle_core::Error::msg(format!("id {id} has no embedding")))
        };
        let rows = ids.into_iter().map(row).collect::<candle_core::Result<Vec<_>>>()?;
        self.stored.tensor(&rows.concat(), &[rows.len(), self.width])
    }
}
